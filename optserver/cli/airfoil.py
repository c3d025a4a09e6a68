"""`optserver airfoil`."""

from pathlib import Path
from typing import Annotated

import typer

from optserver.cli.transfer import save
from optserver.core.errors import InputError


def airfoil(
    source: Annotated[
        str, typer.Argument(metavar="AIRFOIL", help="A NACA code such as 4412, or a Selig or Lednicer file.")
    ],
    alpha: Annotated[float, typer.Option(help="Angle of attack in degrees; give the solver the same.")] = 0.0,
    out: Annotated[Path | None, typer.Option(metavar="TARGET.csv", help="Write the pressure, as a target.")] = None,
    shape: Annotated[Path | None, typer.Option(metavar="SHAPE.dat", help="Write the contour, as a Selig file.")] = None,
) -> None:
    """Solve an airfoil by the built-in panel method, to make the target of an inverse design."""
    from optserver.core.curves import Curve
    from optserver.core.sections import sides
    from optserver.formats.airfoil_file import load_section, write_pressure, write_selig
    from optserver_worker.solvers import checked_options
    from optserver_worker.solvers.airfoil import analyse
    from optserver_worker.solvers.geometry import Airfoil

    paths = [path.resolve() for path in (Path(source), out, shape) if path is not None]
    if len(set(paths)) < len(paths):
        raise InputError("the airfoil, --out and --shape must be different files")
    section = load_section(source)
    try:
        outputs = analyse(Airfoil(*sides(section.points)), **checked_options("airfoil", {"alpha": alpha}))
    except ValueError as error:
        raise InputError(f"{source}: {error}") from None
    figures = "lift {lift:z.4f}, moment {moment:z.4f}, thickness {thickness:.4f}".format(**outputs)
    typer.echo(f"{section.name} at {alpha:g}°: {figures}")
    pressure, contour = (Curve.from_dict(outputs[name]) for name in ("cp", "shape"))
    for path, text in ((out, write_pressure(pressure, alpha)), (shape, write_selig(section.name, contour))):
        if path is not None:
            save(path, [text.encode()])
            typer.echo(f"Wrote {path}")
