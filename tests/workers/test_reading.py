"""Outputs from text, tables and curves. The samples imitate XFOIL, CalculiX, SU2, ngspice and OpenFOAM."""

import io
import random
import re
import tracemalloc

import pytest

from optserver_worker.reading.numbers import Unreadable
from optserver_worker.reading.outputs import OutputReader
from optserver_worker.reading.rule import ReadingRule
from tests.workers.solver_output import judge, make_case, write_as_fortran

LOG = """\
 Max thickness =     0.120032  at x =   0.297
   a =  3.847      CL =  0.7000
  Cm = -0.0578     CD =  0.00683   =>   CDf =  0.00459    CDp =  0.00224
 Max thickness =     0.119997  at x =   0.301
 mode 1: 12.5 Hz
 mode 10: 980.0 Hz
"""
POLAR = """\
 1 1 Reynolds number fixed          Mach number fixed

 Mach =   0.000     Re =     1.000 e 6     Ncrit =   9.000  9.000

   alpha    CL        CD       CDp       CM
  ------ -------- --------- --------- --------
"""
POINTS = "   1.000   0.3000   0.00610   0.00050  -0.0510\n   3.847   0.7000   0.00683   0.00105  -0.0578\n"
NODES = """
 displacements (vx,vy,vz) for set NALL and time  0.1000000E+01

         1  2.825875E-01 -1.265042E+00  3.246157E-17
         2 -3.174125E-01 -1.313192E+00 -9.441766E-18

 forces (fx,fy,fz) for set FIXED and time  0.1000000E+01

         5  3.000000E+05  1.046350E+05  0.000000E+00

 total volume for set EALL and time  0.1000000E+01

        1.258940E+05

 displacements (vx,vy,vz) for set NALL and time  0.2000000E+01

         1  2.651751E-01 -1.240967E+00  1.446558E-17
         2 -3.348249E-01 -1.337266E+00 -4.408573E-17
"""
PAGE = "Index   frequency       vdb(out)\n--------------------------------\n"
PAGES = (
    f"Circuit: filter\n{PAGE}0\t5.0e+01\t-1.0e-02\t\n1\t6.0e+01\t-2.0e-02\t\n\f\n{PAGE}2\t7.0e+01\t-3.0e+00\t\ndone\n"
)
BOX = "+-----------------+\n|  Iter|        CD|\n+-----------------+\n"
WRITTEN = "+---------------+\n| File Writing Summary | Filename |\n|SU2 ASCII restart |restart.csv |\n+-------+\n"
BOXES = f"--- Begin Solver ---\n\n{BOX}|     0|  0.5|\n|     5|  0.4|\n{WRITTEN}{BOX}|     8|  0.3|\n"
FORCES = """\
Total CL:       0.237375 | Pressure (   99%):    0.237375
Total CL/CD:   11.430052 | Pressure (  100%):   11.430052

Surface name: flap

Total CL    (   20%):    0.047475 | Pressure (   99%):    0.047475
Total CL/CD (   80%):    9.144042 | Pressure (  100%):    9.144042
"""
BUCKLING = """\
     B U C K L I N G   F A C T O R   O U T P U T

 MODE NO       BUCKLING
                FACTOR

      1   0.4815456E+02
      2   0.1063175E+03
"""
MODAL_MASS = """\
MODE NO.   X-COMPONENT     Y-COMPONENT

      1   0.1406997E-01   0.1445187E+02
      2   0.1245006E-01   0.1346617E-01
TOTAL     0.2652003E-01   0.1446534E+02

     T O T A L   E F F E C T I V E   M A S S

MODE NO.   X-COMPONENT     Y-COMPONENT

          0.2094444E+02   0.2123333E+02
"""
ANTENNA = """\
  WIRE                            TAG
   No:        X1         Y1       No:
     1     0.00000   -0.25000       1

          ---------- SEGMENTATION DATA ----------

   No:       X         Y      No:
     1    0.0000   -0.2143      1
     2    0.0000   -0.1429      1

          --------- ANTENNA INPUT PARAMETERS ---------
  TAG   SEG       IMPEDANCE (OHMS)        POWER
  No:   No:     REAL      IMAGINARY     (WATTS)
    1     4  7.4000E+01  4.5368E+01  4.9109E-03

          -------- CURRENTS AND LOCATION --------

   No:  No:       X         Y
     1    1    0.0000   -0.2073
     2    1    0.0000   -0.1382
"""
FOAM_FORCES = "# Time\t(total_x total_y total_z)\t(viscous_x viscous_y viscous_z)\n1  \t(1.5 2.5 3.5)\t(0.1 0.2 0.3)\n"
RESIDUALS = "# Residuals\n# Time  \tp  \tUx\n0  \tN/A\tN/A\n1  \t1.0e+00\t1.0e+00\n2  \t2.0e-01\t1.0e-01\n"
DEVICES = """\
 Resistor: Simple linear resistor
     device            r4            r3
      model             R             R
 resistance        400000          2000
          p    4.4613e-05    0.00223065

 Resistor: Simple linear resistor
     device            r2            r1
      model             R             R
 resistance          1000          3000
          p    0.00442374    3.5056e-05
"""
DRAG_AND_LIFT = "  x   drag\n (m)   (N)\n 1.0   5.0\n 2.0   6.0\n\n  x   lift\n (m)   (N)\n 1.0  50.0\n 2.0  60.0\n"
SHORTENED = "    drag  lift\n0    0.5   1.1\n1    0.4   1.2\n..   ...   ...\n68   0.3   1.3\n69   0.2   1.4\n"
ROWS = "it  CD  CL\n1 0.5 1.1\n2 0.4 1.2\n"
HISTORY = "iter  drag\n1  0.5\nWriting the restart file\n2  0.4\nWARNING: 3 cells clipped\n3  0.3\nElapsed 12.5\n"


def read(text, **keys):
    content = text.encode() if isinstance(text, str) else text
    return OutputReader(io.BytesIO(content)).read(ReadingRule(name="out", **keys))


@pytest.mark.parametrize(
    ("text", "keys", "value"),
    [
        (LOG, {"after": "Max thickness ="}, 0.119997),
        (LOG, {"after": "Max thickness =", "occurrence": 1}, 0.120032),
        (LOG, {"after": "Max thickness", "occurrence": -2, "skip": 1}, 0.297),
        (LOG, {"after": "Max thickness =", "take": "all"}, [0.120032, 0.119997]),
        (LOG, {"after": "CD"}, 0.00683),
        (LOG, {"after": "a =", "skip": 3}, 0.00683),
        (LOG, {"after": "mode 1"}, 12.5),
        (LOG, {"pattern": r"^ mode \d+: (\S+) Hz$"}, 980),
        (LOG, {"pattern": r"Cm = (\S+)"}, -0.0578),
        ("-6 N\n", {"pattern": r"([-\d]+) N"}, -6),
        ("0.2 N\n1.5e-03 N\n", {"pattern": r"([-+\d.e]+?) N"}, 0.0015),
        ("0.2 N\n1.5e-03 N\n", {"pattern": r"([-\d.]+) N"}, 0.0015),
        ("CD = 0.2\nCD = 1.5e-05\n", {"pattern": r"CD = ([\d.]+)$"}, 1.5e-5),
        ("m (2.5) kg\nm (1.2D+06) kg\n", {"pattern": r"m \((\d+(?:\.[^)D])?)\) (?:kg|t)"}, 1.2e6),
        ("row 1 2 3 4\n", {"pattern": r"row( \d+){3}"}, 3),
        ("CD at step 12 = 0.5\n", {"pattern": r"CD.*?(\d+\.\d+)"}, 0.5),
        ("CD = 0\nCD = 0.5\nCD = 0.25\n", {"pattern": r"CD = (\d+\.\d+)", "tail": 2, "take": "max"}, 0.5),
        ("CD = 0\nCD = 0.25", {"pattern": r"CD = (\d+\.\d+)"}, 0.25),
        ("F = 0.5 N\nF = +1.5 N\n", {"pattern": r"F = ([\d.]+) N"}, 1.5),
        ("steps: 42.\n", {"pattern": r"steps: (\d+)"}, 42),
        ("took 42.7 s\n", {"pattern": r"took (\d+)\.\d+ s"}, 42),
        ("band 0.1-0.5\n", {"pattern": r"band [\d.]+-([\d.]+)"}, 0.5),
        ("1,2,3\n", {"pattern": r",(\d+)$"}, 3),
        ("m 2 (kg)\n", {"pattern": r"m (\d+)\Q (kg)"}, 2),
        ("run-42\n", {"pattern": r"(\d+)$"}, 42),
        ("Total ---5.5\n", {"pattern": r"Total.*?([\d.]+)"}, 5.5),
        (LOG, {"after": "Max thickness", "occurrence": 1, "pattern": r"x = +(\S+)"}, 0.297),
        (NODES, {"after": "total volume", "skip": 1}, 125894),
        ("f= 1.5D-03, g=1.5-103", {"after": "f="}, 0.0015),
        ("f= 1.5D-03, g=1.5-103", {"after": "g="}, 1.5e-103),
        ("F -1.250-2.500-103.125\n", {"after": "F", "skip": 2}, -103.125),
        ("F ****** 2.5\n", {"after": "F", "skip": 1}, 2.5),
        ("LOAD 1.50\nLOAD12345.67\n", {"after": "LOAD"}, 12345.67),
        ("Area of x1 [m^2]: 4.5\n", {"after": "Area"}, 4.5),
        ("k (W m-1 K-1) 15\n", {"after": "k"}, 15),
        ("Elements.......55\n", {"after": "Elements"}, 55),
        ("Mass ....0.55\n", {"pattern": r"Mass \.*(\S+)"}, 0.55),
        (POLAR, {"after": "Re ="}, 1e6),
        (POLAR, {"after": "Mach =", "skip": 3}, 9),
        (POLAR, {"pattern": r"Re = +(\S+) e 6"}, 1),
        ("a 7000.0 e 0.01\n", {"after": "a"}, 7000),
        ("at 12:30:01 drag 0.5\n", {"after": "at", "skip": 3}, 0.5),
        ("took 00:01:23\n", {"pattern": r"took \d+:(\d+):"}, 1),
        ("x = 1.234,5.678\n", {"after": "x"}, 1.234),
        ("tests passed 5, failed 0\n", {"after": "tests"}, 5),
        ("Max stress in plies = 250, none failed\n", {"after": "Max stress"}, 250),
        ("Drag coefficient 0.02 (0 cells failed)\n", {"after": "Drag"}, 0.02),
        ("Final 0.125,200\n", {"after": "Final"}, 0.125),
        ("span = 1.5m\n", {"after": "span"}, 1.5),
        ("R = 4.7k\n", {"pattern": r"R = (\S+)k"}, 4.7),
        (FORCES, {"after": "Total CL:"}, 0.237375),
        (FORCES, {"after": "Total CL", "skip": 1}, 0.047475),
        ("CD = 0.01\nCL/CD = 50\n", {"after": "CD ="}, 0.01),
        ("CL = 0.4\nCL/CD = 50\nCL = 0.5\nCL/CD = 60\n", {"after": "CL", "take": "all"}, [0.4, 0.5]),
        ("Cd    : 0.42\nCd(f) : 0.2\nCd(r) : 0.22\n", {"after": "Cd"}, 0.42),
        ("Mass properties\nMass(kg) = 5\n", {"after": "Mass"}, 5),
        ("Hinge moment/span = 0.25\n", {"after": "Hinge moment"}, 0.25),
        (BUCKLING, {"after": "B U C K L I N G", "column": 2, "take": "first"}, 48.15456),
        ("CD = 0.5, CL = failed\n", {"after": "CD"}, 0.5),
        ("CL \N{EN DASH}1.5e\N{EN DASH}03\n", {"after": "CL"}, -0.0015),
        (b"CL = \x960.6\n", {"after": "CL"}, -0.6),
        ("band 10\N{EN DASH}20\n", {"after": "band", "skip": 1}, 20),
        ("x  y\n1  2\n2  \N{EN DASH}3\n", {"column": "y"}, -3),
        ("Cm = -0.0021\nCm =  0.0012\n", {"pattern": r"Cm = (\S+)"}, 0.0012),
        ("Cm =  0.0012\nCm = -0.0021\n", {"pattern": r"Cm =  ([-\d.]+)"}, -0.0021),
        ("n = 5\nmode = fast\n", {"pattern": r"\w+ = (\d+)"}, 5),
        ("Time: 5 s\nTime: Mon Jan 4\n", {"pattern": r"Time: (\d+) s"}, 5),
        ("CD5\nCDp\n", {"pattern": r"CD(?:(\d))"}, 5),
        ("F =   1.25 2\n", {"pattern": r"F = (.{6})"}, 1.25),
        ("Final: lift = 0.5\n", {"after": "Final:"}, 0.5),
        ("RESULTS\n-------\n drag = 0.5\n", {"after": "RESULTS"}, 0.5),
        ("mass =\r\n\r\n  12.5\r\n", {"after": "mass ="}, 12.5),
        ("fc       =  \x1b[1m1.09e+03\x1b[0m", {"after": "fc ="}, 1090),
        (b"T \xb0C = 21.5\n", {"after": "C ="}, 21.5),
        (ANTENNA, {"after": "ANTENNA INPUT PARAMETERS", "column": 3}, 74),
        (ANTENNA, {"column": "Y1"}, -0.25),
        (MODAL_MASS, {"column": "X-COMPONENT"}, 20.94444),
        ("# Time\tCd\tCd(f)\tCd(r)\n1\t0.42\t0.2\t0.22\n", {"column": "Cd"}, 0.42),
        ("Time,Cd(f),Cd\n1,0.2,0.42\n", {"column": "Cd"}, 0.42),
        (FOAM_FORCES, {"x": "total_x", "y": "viscous_y"}, {"x": [1.5], "y": [0.2]}),
        (re.sub("[()]", "", FOAM_FORCES), {"column": "total_y"}, 2.5),
        (RESIDUALS, {"column": "p"}, 0.2),
        (DEVICES, {"column": "r4", "where": {"device": "p"}}, 4.4613e-05),
        (DEVICES + "\n" + DEVICES.replace("2000", "2200"), {"column": "r3", "take": "first"}, 2200),
        (DRAG_AND_LIFT, {"column": "drag"}, 6),
        ("part      max stress  mass\ntop skin       250.0   1.5\n", {"column": "mass"}, 1.5),
        (SHORTENED, {"column": "drag"}, 0.2),
        ("     a    b  \\\n0  1.5  2.5   \n1  3.5  4.5   \n\n     c  \n0  5.5  \n1  7.5  \n", {"column": "b"}, 4.5),
        (DRAG_AND_LIFT.replace("1.0  50", "2.5  50"), {"column": "drag", "take": "all"}, [5, 6]),
        ("# x drag\n# m N\n1 5\n2 6\n# x lift\n# m N\n1 50\n2 60\n", {"column": "drag"}, 6),
        ("x,drag\nm,N\n1,5\n2,6\nx,lift\nm,N\n1,50\n2,60\n", {"column": "drag"}, 6),
        ("it  CD\n-  (-)\n1  0.5\nSaved\nit  CD\n-  (-)\n2  0.4\n", {"column": "CD", "take": "all"}, [0.5, 0.4]),
        ("| niter |f evals|  obj func  |  opt |\n|  1  |  2  | +8.1e+01 | 1.5 |\n", {"column": "obj func"}, 81),
        (POLAR + POINTS, {"column": "CD"}, 0.00683),
        (POLAR + POINTS, {"column": 4, "take": "first"}, 0.0005),
        (POLAR + POINTS, {"column": "CM", "where": {"CL": 0.3}}, -0.051),
        (POLAR + POINTS, {"x": "CL", "y": 3}, {"x": [0.3, 0.7], "y": [0.0061, 0.00683]}),
        (POLAR + POINTS + " CD converged\n", {"column": "CD", "take": "mean"}, (0.0061 + 0.00683) / 2),
        (NODES, {"after": "displacements", "column": 3, "take": "max_abs"}, 1.337266),
        (NODES, {"after": "displacements", "occurrence": 1, "column": 3, "take": "all"}, [-1.265042, -1.313192]),
        (NODES, {"after": "displacements", "column": 2, "where": {"1": 1}}, 0.2651751),
        (NODES, {"after": "total volume", "column": 1}, 125894),
        (PAGES, {"x": "frequency", "y": "vdb(out)"}, {"x": [50, 60, 70], "y": [-0.01, -0.02, -3]}),
        (PAGES, {"after": "Index", "column": 3, "take": "max"}, -0.01),
        (PAGES, {"after": "Index", "occurrence": 2, "column": 3, "take": "max"}, -3),
        (BOXES, {"after": "Iter", "column": "CD", "take": "all"}, [0.5, 0.4, 0.3]),
        ("Final result\n1.0 5\nFinal result\n1.5 3\n", {"after": "Final result", "column": 2, "take": "max"}, 3),
        ("mode  f\n1 10.5\n2 20.5\n\nTotal mass and inertia\n125.5 3.5\n", {"column": "f"}, 20.5),
        (PAGES, {"column": 3, "tail": 2, "take": "max"}, -0.02),
        (HISTORY, {"column": "drag", "take": "all"}, [0.5, 0.4, 0.3]),
        (HISTORY, {"after": "iter", "column": 2}, 0.3),
        (HISTORY, {"column": 2, "take": 2}, 0.4),
        ("t  u\n1  5\n2  6\n\nt  u\n1  7\n2  8\n", {"column": "u", "take": "min"}, 7),
        ("t  u\n1  5\n2  6\n\nrank  seconds\n3  7\n", {"column": "u"}, 6),
        ("Set A\n1 5\n2 6\nSet B\n3 7\n", {"after": "Set A", "column": 2}, 6),
        ('"Iter",  "rms[Rho]" ,  "CD"\n  0,  -1.5,  0.02\n  1, ,  0.01\n', {"column": "CD"}, 0.01),
        ("\ufeffTitle\r\n\r\nx;max stress\r\n1;2.5\r\n;\r\n", {"column": "max stress"}, 2.5),
        ("+----+----+\n|  it|  CL|\n+----+----+\n|   1| 0.5|\n+----+----+\n", {"column": "CL"}, 0.5),
        ("# Time \tsolver\tforce\n1\tGAMG\t0.5\n2\tGAMG\t0.25\n", {"column": "force"}, 0.25),
        ("# Time  forces\n1 ((1 2 3) (4 5 6))\n", {"column": 6}, 5),
        ("Time (s)  Max force (N)\n0.1 20\n", {"column": "Max force"}, 20),
        ("x  y\nm  Pa\n1  2\n", {"column": "y"}, 2),
        ('VARIABLES = "x" "Cp"\nZONE I=1\n0.5 -1.0\n', {"column": "Cp"}, -1),
        (
            "Node   Voltage\n----   -------\nin   1\nout   0.5\nend 2\n",
            {"column": "Voltage", "where": {"1": "out"}},
            0.5,
        ),
        ("NACA 2412\n2\n1.0 0.1D-02\n0.9 0.3D-02\n", {"x": 1, "y": 2}, {"x": [1, 0.9], "y": [0.001, 0.003]}),
        ("    1-1.23E-01-4.56E+001.00E+00\n", {"column": 3}, -4.56),
        ("  1.000  2.000  3.000\n  1.500123.456789.012\n", {"column": 2}, 123.456),
        ("   1   2.000\n   21234.567\n", {"column": 2}, 1234.567),
        ("  1.000  2.000  3.000\n  1.500*******  4.000\n", {"column": 3}, 4),
        ("      a      b      c      d\n  1.500**************  4.000\n", {"column": "d"}, 4),
        ("  1.000  2.000  3.000\n  1.500         4.000\n", {"column": 3}, 4),
        ("it  CD  CL\n1 0.5 1\n2 0.4 1\nWriting restart file\n3 0.3 1\n", {"column": "CD"}, 0.3),
        ("it  CD\n1 0.5\n2 0.4\n\nnode stress\n105 7.0\n", {"column": "CD"}, 0.4),
        ("it  CD  CL\n1 0.5 1\n2 0.4 1\n3 0.3 1 converged in time\n", {"column": "CD"}, 0.3),
        ("it  CD  CL\n1 0.5 1\n2 0.4 1\n7 0.3 1 (tol = 1)\n", {"column": "CD"}, 0.3),
        ("it  CD  CL\n1 0.5 1\n2* 0.3 1\n3 0.4 1\n", {"column": "CD", "take": "all"}, [0.5, 0.3, 0.4]),
        ("it  CD  CL\n1 0.5 1\n\x1b[32m2 0.3 1\x1b[0m\n", {"column": "CD"}, 0.3),
        ("it  CD  CL\n1 0.5 1\n2 0.4 1\n3 solves in 0.1 s\n", {"column": "CD"}, 0.4),
        ("t  CD  CL\n0.1 0.5 1\n0.3 0.4 1\nWriting restart file\n0.7 0.3 1\n", {"column": "CD"}, 0.3),
        ("t  CD\n0.1 0.5\n0.3 0.4\nStep rejected, retrying\n0.4 0.3\n", {"column": "CD"}, 0.3),
        ("t  CD\n0 0.5\nWriting the restart file\n0.5 0.3\n", {"column": "CD"}, 0.3),
        ("step  it  CD\n1 1 0.5\n1 2 0.4\nRemeshing\n1 3 0.3\n", {"column": "CD"}, 0.3),
        ("Inlet\nn  u\n1  5\n2  6\n\nOutlet\nn  u\n3  7\n", {"after": "Inlet", "column": "u"}, 6),
        ("Set A\nn  u\n1  5\nDone\nSet B\nn  u\n3  7\n", {"after": "Set A", "column": "u"}, 5),
        ("Upper surface\n1 5\n2 6\nLower surface\n3 7\n", {"after": "Upper surface", "column": 2}, 6),
        (BOXES, {"column": "CD", "take": "all"}, [0.5, 0.4, 0.3]),
        (BOXES, {"after": "Begin Solver", "column": "CD", "take": "first"}, 0.5),
        ("it,CD,note\n1,0.5,ok\n2,0.4,tol=1\n", {"column": "CD"}, 0.4),
        (",CD,CL\n0,0.5,\n1,0.4,\n", {"column": "CD"}, 0.4),
        ("TIME,V(1,2),I(R1),V(3)\n0.1,5,0.25,7\n", {"column": "I(R1)"}, 0.25),
        ("a,,CD,CL\n0,9,0.5,2\n", {"column": "CD"}, 0.5),
        ("|    |  CD |\n|---:|----:|\n|  0 | 0.5 |\n", {"column": "CD"}, 0.5),
        ("Time (s), Drag (N), Lift (N)\n0.1, 2, 30\n", {"column": "Drag"}, 2),
        ("# time step  drag  lift\n1, 2, 30\n", {"column": "drag"}, 2),
        ("Time;Force, N;Drag;Lift\n0.1;5;2;30\n", {"x": "Force, N", "y": "Drag"}, {"x": [5], "y": [2]}),
        ("t,max|U|,CD,CL\n0.1,5,2,30\n", {"column": "CD"}, 2),
        ("   mass  stress (MPa)\n0   1.5         250.0\n", {"x": "mass", "y": "stress"}, {"x": [1.5], "y": [250]}),
        ("\tmass\tMax stress\n0\t1.5\t250\n", {"column": "mass"}, 1.5),
        ("case\tmass\tMax stress\nload 1\t1.5\t250\n", {"column": "mass"}, 1.5),
        ('("Time Step" "cd" "cl")\n1 0.5 2\n', {"column": "cl"}, 2),
        ('it,note,CD\n1,ok,0.5\n2,"slow; again",0.4\n3,tol=1,0.3\n', {"column": "CD", "take": "all"}, [0.5, 0.4, 0.3]),
        ("Node   Voltage\nin   1\n2   0.5\nout 3\n", {"column": "Voltage", "take": "all"}, [1, 0.5, 3]),
        (f"{ROWS}3 failed\n4 0.3 1.3\n", {"column": "CD"}, 0.3),
        ("case  CD\ncruise  0.5\nTotal error 0.1\n", {"column": "CD"}, 0.5),
        ("case,error\ncruise,0.5\ncase,error\ncruise,0.7\n", {"column": "error", "take": "all"}, [0.7]),
        (f"{ROWS}0 failed\n", {"column": "CD"}, 0.4),
        (f"{ROWS}3 0 1 converged in time\n", {"column": "CD"}, 0),
        ("Node  V\n1  0.5\nout  0.7\n", {"column": "V", "where": {"Node": 1}}, 0.5),
        ("mass  inertia\n0.5 0.7\n\n stresses\n\n1 1 2.5 3.5\n", {"column": "inertia"}, 0.7),
        (f"Modes\n{ROWS}\nFactors\n1 0 0 0\n2 0 0 0\n\nNodes\n3 0.7\n", {"after": "Modes", "column": 2}, 0.4),
        (
            "Node   Voltage\n----\t---\nV(2)   0.25\nout   0.5\n",
            {"after": "Node", "column": 2, "take": "all"},
            [0.25, 0.5],
        ),
        (f"{ROWS}Total 0.9 2.3\n", {"column": "CD"}, 0.4),
        ("1 *****\n2 0.5", {"column": 2}, 0.5),
        ("t,u\r1,0.5\r2,0.25\r", {"column": "u"}, 0.25),
        ("1 0.5000\n2 0.4000\n3 0.3", {"column": 2, "take": "first"}, 0.5),
    ],
)
def test_a_value_is_read_as_the_solver_meant_it(text, keys, value):
    assert read(text, **keys) == value


@pytest.mark.parametrize(
    ("text", "keys", "cause"),
    [
        (LOG, {"after": "cd ="}, "not there, but 'CD =' is"),
        (LOG, {"after": "thick"}, "inside a longer word"),
        (LOG, {"after": "CD =", "occurrence": 2}, "only once"),
        ("", {"after": "CD ="}, "empty"),
        ("CD = 0.1\nCD = ******  CM = 0.2\n", {"after": "CD ="}, "too wide"),
        ("CD = NaN  CM = 0.2\n", {"after": "CD ="}, "finite number, found 'NaN'"),
        ("CD = -1.#IND  CM = 0.2\n", {"after": "CD ="}, "found '-1.#IND'"),
        ("CD =   CM = 0.2\n", {"after": "CD"}, "found 'CM'"),
        ("CD =\nCM = 0.2\n", {"after": "CD ="}, "found nothing"),
        ("drag: not converged after 60 steps\n", {"after": "drag"}, "found 'not'"),
        ("drag is unknown\nlift = 0.5\n", {"after": "drag"}, "found nothing"),
        ("F 1.0 2.0\nstep 7\n", {"after": "F", "skip": 2}, "found nothing"),
        (" meas ac fc when vdb(out)=-3 failed!\n", {"after": "fc"}, "found 'failed'"),
        (" meas ac fc when vdb(n1, n2)=-3 failed!\n", {"after": "fc"}, "found 'failed'"),
        ("drag at step 60 failed\n", {"after": "drag"}, "found 'failed'"),
        (FORCES, {"after": "Total CL"}, r"'20' is a part of the label 'Total CL \( 20%\):'"),
        ("Stress (node 12) = 250\n", {"after": "Stress"}, "part of the label"),
        (POLAR, {"pattern": r"Re = +(\S+)"}, "part of the number '1.000 e 6'"),
        ("delay= 999.5p\n", {"after": "delay"}, "part of '999.5p'"),
        ("R = 4.7k\n", {"pattern": r"R = ([\d.]+)"}, "part of the number '4.7k'"),
        ("drag failed after 60 steps\n", {"after": "drag"}, "found 'failed'"),
        ("CL = 0.5\nCL = \N{EN DASH}0.6\n", {"pattern": r"CL = (-?[\d.]+)"}, "part of the number '-0.6'"),
        ("took 00:01:23\n", {"pattern": r"took (\d+)"}, "part of the number '00:01:23'"),
        ("real 1m23.5s\n", {"pattern": r"([\d.]+)s"}, "part of the number '1m23.5s'"),
        ("CD = 0,0123\n", {"after": "CD ="}, "decimal mark"),
        ("CD = 1.5E-", {"after": "CD ="}, "found '1.5E-'"),
        ("CD = 1.234E-02\nCD = 1.23", {"after": "CD ="}, "half written"),
        ("CD = 1.5E-03\n", {"pattern": r"CD = ([\d.]+)"}, "part of the number '1.5E-03'"),
        ("0.2 N\n-1.5e-03 N\n", {"pattern": r"([\d.]+) N"}, "part of the number '-1.5e-03'"),
        ("CL = 0.5\nCL = -0.6\n", {"pattern": r"CL = ([\d.]+)"}, "part of the number '-0.6'"),
        ("CL = -0.6\n", {"pattern": r"CL\D+([\d.]+)"}, "part of the number '-0.6'"),
        ("-6 N\n", {"pattern": r"(\d+) N"}, "part of the number '-6'"),
        ("\N{MINUS SIGN}1.5 N\n", {"pattern": r"([-\d.]+) N"}, "part of the number '-1.5'"),
        ("CL = 0.5\nCL = \N{MINUS SIGN}0.6\n", {"pattern": r"CL = (-?[\d.]+)"}, "part of the number '-0.6'"),
        ("CD = 0.1\nCD = -nan\n", {"pattern": r"CD = ([\d.eE+-]+)"}, "finite number, found '-nan'"),
        ("CD = 0.1\nCD = ******\n", {"pattern": r"(?:CD|Cd) = (?P<drag>[\d.]+)"}, "too wide"),
        ("f(x) (0.1)\nf(x) (Infinity)\n", {"pattern": r"f\(x\) [(]([\d.]+)\)"}, "found 'Infinity'"),
        ("CD = 12.5\n", {"pattern": r"CD.*(\d+\.\d+)"}, "part of the number '12.5'"),
        ("CD = 1.#INF\n", {"pattern": r"CD = ([\d.]+)"}, "part of the number '1.#INF'"),
        ("F 1.25-2.50\n", {"pattern": r"([\d.]+)$"}, "part of the number '-2.50'"),
        ("t = 2.5\n", {"pattern": r"t = (\d+)"}, "part of the number '2.5'"),
        ("step 1 0.5 0.7\n", {"pattern": r"(\d+\.\d+)", "occurrence": 2}, "does not take the number"),
        ("a" * 100_000, {"pattern": r"(a+)+b"}, "nothing matches"),
        (MODAL_MASS, {"column": "X-COMPONENT", "take": "mean"}, "unclear"),
        (RESIDUALS, {"column": "p", "take": "max"}, "N/A"),
        ("t\tDrag (N)\tDrag (lbf)\n1\t4.4\t1\n", {"column": "Drag"}, "either of two"),
        (POLAR, {"column": "CD"}, "no rows"),
        (POLAR, {"column": 3}, "no row"),
        (POLAR + POINTS + POLAR, {"column": "CD"}, "no rows"),
        (POLAR + POINTS + POLAR, {"column": 3}, "no rows"),
        (POLAR + POINTS, {"column": "Cd"}, "but 'CD' is"),
        (POLAR + POINTS, {"column": 6}, "only 5 columns"),
        (POLAR + POINTS, {"column": 2, "take": 3}, "no row 3"),
        (POLAR + POINTS, {"column": 2, "where": {"alpha": 2}}, "no row with 2 in column 'alpha'"),
        (POLAR + POINTS + "   5.000   0.8000   0.00", {"column": "CD"}, "half written"),
        (POLAR + POINTS + "   5.000   0.8000   0.00700   0.00105  -0.05", {"column": "CM"}, "half written"),
        (POLAR + "   3.847   0.7000             0.00105  -0.0578\n", {"column": "CD"}, "has 4 columns"),
        (NODES, {"column": 3}, "several tables"),
        (DRAG_AND_LIFT, {"column": 2}, "several tables"),
        ("part      cost  mass  max stress\ntop skin  40.0   1.5       250.0\n", {"column": "mass"}, "either of two"),
        ('"cost" "mass" "max stress"\n1 40.0 1.5 250.0\n', {"column": "mass"}, "has 3 names"),
        (SHORTENED, {"column": "drag", "take": "max"}, "left out"),
        (re.sub(" +", " ", DRAG_AND_LIFT), {"column": 2}, "several tables"),
        (DRAG_AND_LIFT.replace("lift\n (m)   (N)", "drag\n (m)  (kN)"), {"column": "drag", "take": "max"}, "unclear"),
        (" stresses for set A\n\n\n" + NODES, {"after": "stresses", "column": 3}, "no rows follow"),
        ("A\n x  y\n\nB\n x  y\n 1  2\n", {"after": "A", "column": "y"}, "no rows"),
        ("A\n x  y\n\nB\n x  y\n 1  2\n", {"after": "A", "column": 2}, "no rows"),
        ("1 0.5 0.3\n2 0.3\n", {"column": 2}, "has 2 columns"),
        ("1 0.5\n2 NaN\n3 0.1\n", {"column": 2, "take": "min"}, "finite"),
        ("  1.500**************  4.000\n", {"column": 3}, "run together"),
        ("  1.500123.456  4.000\n", {"column": 2}, "run together"),
        ("a,b,c\n1,,3\n", {"column": "b"}, "found nothing"),
        ("x;y\n1,5;2,5\n", {"column": "y"}, "decimal mark"),
        ("1,5 2,5\n", {"column": 1}, "decimal mark"),
        ("it  CD  CL\n1 0.5 1\nWARNING: stall\n2 0.3 n/a\n", {"column": "CL"}, "found 'n/a'"),
        (BOXES, {"after": "Begin Solver", "column": "CD"}, "unclear whether the table goes on past '. File Writing"),
        ("t CD\n0.1 0.5\n0.3 0.4\nWriting restart\n0.7 0.3\n", {"column": "CD"}, "goes on past 'Writing restart'"),
        ("t  CD\n0.1 0.5\n0.3 0.4\n\nWriting restart\n0.7 0.3\n", {"column": "CD"}, "unclear"),
        ("t  CD\n1 0.5\n2 0.4\nWriting  the  restart\n3 0.3\n", {"column": "CD"}, "unclear"),
        ("Run\nt  CD\n1 0.5\n2 0.4\n\nSaved\n3 0.3\n", {"after": "Run", "column": "CD"}, "unclear"),
        ("alpha  CD\n0 0.5\n-1 0.4\nRemeshing\n-2 0.3\n", {"column": "CD"}, "unclear"),
        ("mode  f\n1 10.5\n2 20.5\nTotal mass and inertia\n12.5 3.5\n", {"column": "f"}, "unclear"),
        (f"{ROWS}3 failed\n", {"column": "CD"}, "no result"),
        (f"{ROWS}3 not converged in time\n", {"column": "CD"}, "no result"),
        (f"{ROWS}2.5 ---\n", {"column": "CD", "take": "min"}, "no result"),
        ("case,CD\ncruise,0.5\nclimb,failed\n", {"column": "CD"}, "no result"),
        ("case,CD\ncruise,0.5\nclimb,\n", {"column": "CD", "take": "max"}, "no result"),
        (f"{ROWS}100 2000 nodes\n", {"column": "CD"}, "a row or a message"),
        (f"{ROWS}100 2000 4000 nodes, edges and faces\n", {"column": "CD"}, "a row or a message"),
        (f"{ROWS}100 2000 4000 nodes\n", {"column": 2}, "a row or a message"),
        (f"{ROWS}12.5 3.2 seconds\n", {"column": "CD"}, "a row or a message"),
        ("it CD\n1 0.5\n2 0.4\n# restart\n2 0.35\n", {"column": "CD"}, "goes on past '# restart'"),
        ("f,S1,1,S21,Z\n1,2,3,4\n", {"column": "S21"}, "has 5 names"),
        ("#  CD  Max stress\n1  0.5  250\n", {"column": "CD"}, "two columns"),
        ("Node  V\n1  0.5\nout  0.7\n", {"column": "V", "take": "max"}, "a row or a message"),
        ("Node  V\n1  0.5\nout  0.7\n2  0.9\n", {"column": "V", "take": 3}, "a row or a message"),
        ("case,CD\ncruise,0.9\ncase,CD\nclimb,0.7\n", {"column": "CD", "take": "max"}, "goes on past 'case,CD'"),
        ("CD = 0.5\nCD converged in 12 steps\n", {"after": "CD"}, "follows the words 'converged in'"),
        ("x  x\n1  2\n", {"column": "x"}, "two columns"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_value_that_is_not_there_is_never_a_neighbours(text, keys, cause):
    with pytest.raises(Unreadable, match=cause):
        read(text, **keys)


def test_a_cell_of_any_length_gives_a_value_or_a_clear_error():
    with pytest.raises(Unreadable):
        read("t,u\n" + "9" * 200_000 + ",x\n", column="u")


def test_random_output_gives_the_true_value_or_a_cause():
    verdicts = [judge(make_case(seed)) for seed in range(2000)]
    assert [make_case(seed) for seed, verdict in enumerate(verdicts) if verdict == "wrong"] == []
    assert verdicts.count("right") > 1400


def test_random_fortran_tables_give_the_number_in_that_cell_or_none():
    rng = random.Random(3)
    found = 0
    for _ in range(400):
        forms = [rng.choice([(7, ".3f"), (9, ".2f"), (10, ".3E"), (11, ".3D")]) for _ in range(rng.randint(1, 5))]
        rows = [
            [write_as_fortran(rng.uniform(-1, 1) * 10 ** rng.randint(0, 3), *form) for form in forms]
            for _ in range(rng.randint(1, 6))
        ]
        heading = "".join(f"c{index}".rjust(width) for index, (width, _) in enumerate(forms))
        text = "\n".join([" RESULTS", heading, *map("".join, rows), " done\n"])
        row, column = rng.randrange(len(rows)), rng.randrange(len(forms))
        try:
            value = read(text, column=rng.choice([column + 1, f"c{column}"]), take=row + 1)
        except Unreadable:
            continue
        found += 1
        assert value == float(rows[row][column].replace("D", "E")), text
    assert found > 350


def test_a_file_cut_off_anywhere_gives_a_whole_value_or_none():
    text = POLAR + POINTS * 2
    for end in range(len(text)):
        try:
            value = read(text[:end], column="CM")
        except Unreadable:
            continue
        assert value in (-0.051, -0.0578)


def test_a_long_log_is_read_in_little_memory(tmp_path):
    with (tmp_path / "log").open("w+b") as file:
        file.write(b"cells = 12\niter  drag\n")
        file.writelines(b"1  0.500000\n" * 100_000 for _ in range(25))
        file.write(b"2  0.250000\n" + b"x" * 5_000_000)
        reader = OutputReader(file)
        tracemalloc.start()
        rules = [{"after": "cells ="}, {"pattern": r"cells = (\d+)"}, {"column": "drag"}]
        assert [reader.read(ReadingRule(name="out", **keys)) for keys in rules] == [12, 12, 0.25]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 12_000_000


def test_rulers_and_empty_rows_do_not_count_among_a_long_tables_last_rows():
    grid = "| it | CD |\n" + "".join(f"+---+---+\n| {k} | {k}.0 |\n" for k in range(1, 1001))
    assert read(grid, column="CD", tail=20, take="all") == list(range(981, 1001))
    assert read("it,CD\n" + "".join(f"{k},{k}.0\n" for k in range(1, 3001)) + ",\n" * 10, column="CD") == 3000


@pytest.mark.parametrize("message", ["WARNING: clipped\n", "refining a block of cells\n"])
def test_a_table_goes_on_past_any_number_of_messages(message):
    assert read(f"Run\n{ROWS}" + message * 120 + "3 0.3 1.3\n", after="Run", column="CD") == 0.3


def test_each_occurrence_is_found_once_across_the_edges_of_blocks():
    text = "".join(f"step: {index}.5\n" for index in range(3000))
    assert read(text, after="step:", take="all") == [index + 0.5 for index in range(3000)]
    assert read(text, after="step:", occurrence=-3000) == 0.5


@pytest.mark.parametrize(
    ("content", "column", "cause"),
    [(b"1.5 2.5 " * 99_000 + b"\n", 9, "past the limit of 64 KB"), (b"1,0.5\n2,(0.25)\n", 2, r"found '\(0.25\)'")],
    ids=["the end of a long line", "a spreadsheet's minus"],
)
def test_what_only_looks_like_the_cell_s_number_is_not_read(content, column, cause):
    with pytest.raises(Unreadable, match=cause):
        OutputReader(io.BytesIO(content)).read(ReadingRule(name="a", column=column))


@pytest.mark.parametrize("pattern", [r"CD = (\S+)$", r"final\nCD = (\S+)", r"CD [$=] ([^\n\r$]+)$", r"CD \$?= (\S+)\n"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_pattern_reads_lines_that_end_as_on_windows(pattern, line_end):
    log = line_end.join(["final", "CD = 0.25", "done", ""])
    assert read(log, pattern=pattern) == 0.25


@pytest.mark.parametrize(
    ("label", "encoding"), [("T in °C", "utf-8"), ("T in °C", "windows-1252"), ("T in \ufffdC", "windows-1252")]
)
def test_a_label_is_found_in_the_encoding_of_windows_too(label, encoding):
    log = "T in °C = 21.5\nT in °F = 70.7\n".encode(encoding)
    assert read(log, after=label) == 21.5


@pytest.mark.parametrize("number", ["1,234.5", "1,5", "1.5-103"])
@pytest.mark.parametrize("pattern", [r"([\d.]+) N", r"F = ([\d.]+)"])
def test_a_pattern_that_takes_a_part_of_a_number_is_refused(pattern, number):
    with pytest.raises(Unreadable, match=f"part of the number '{number}'|number in the line 'F = {number} N'"):
        read(f"F = {number} N\n", pattern=pattern)


@pytest.mark.parametrize(
    ("pattern", "line"), [(r",(\d+)$", "1,5\n"), (r"([\d.]+)$", "0.5,5\n"), (r"n=(\d+)", "n=5, 6\n")]
)
def test_a_comma_that_separates_values_is_no_part_of_them(pattern, line):
    assert read(line, pattern=pattern) == 5


@pytest.mark.parametrize("number", ["1e-05", "1.5-103", "3", ".5", "-3", "1,5", "1.#INF"])
@pytest.mark.parametrize("pattern", [r"F = (\d+\.\d+)", r"F = (\d{1,3}\.\d+) N", r"(\d+\.\d+) N"])
def test_an_earlier_line_is_not_read_for_one_whose_number_has_another_form(pattern, number):
    for keys in [{}, {"take": "last"}, {"take": "max"}, {"take": "mean", "tail": 2}]:
        with pytest.raises(Unreadable, match=r"part of the number|does not take the number in the line 'F = "):
            read(f"F = 0.25 N\nF = {number} N\n", pattern=pattern, **keys)


@pytest.mark.parametrize("number", ["00:01:23", "1m23.5s", "1.234,5", "1'234.5", "-12.5-103", "1.5 x 10^-3"])
def test_a_part_of_a_number_is_not_read_after_a_label(number):
    for keys in [{}, {"skip": 1}, {"take": "max"}]:
        with pytest.raises(Unreadable, match=re.escape(f"a part of {number!r}")):
            read(f"F = {number}\n", after="F =", **keys)


@pytest.mark.parametrize("words", ["failed", "not converged", "---", ""])
@pytest.mark.parametrize("pattern", [r"F = (\d+\.\d+)", r"F\s*=\s*([\d.]+) N$", r"^F = +([-+\d.]+) N"])
def test_an_earlier_line_is_not_read_for_one_with_words_in_the_numbers_place(pattern, words):
    with pytest.raises(Unreadable, match=f"the line 'F = ?{words}'|found '{words}'"):
        read(f"F = 0.25 N\nF = {words}\n", pattern=pattern)
