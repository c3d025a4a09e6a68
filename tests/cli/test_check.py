from tests.making import write_problem
from tests.servers import optserver


def test_check_evaluates_the_midpoint_and_shows_the_solvers_output(tmp_path):
    file = write_problem(tmp_path / "case", "print('meshing'); r = {'f': p['x1'] + p['x2'] / 4}")
    done = optserver("check", file, data=tmp_path / "data")
    assert done.returncode == 0, done.stderr
    assert "meshing" in done.stdout
    assert done.stdout.split()[-2:] == ["f", "0.625"]
    assert not (tmp_path / "data").exists()


def test_check_names_the_output_that_the_solver_got_wrong(tmp_path):
    file = write_problem(tmp_path, "r = {'Cd': 1}", objectives=[{"name": "drag"}])
    done = optserver("check", file, data=tmp_path / "data")
    assert done.returncode == 1
    assert "expected drag, found Cd" in done.stderr


def test_check_names_what_the_solver_will_look_for_in_vain(tmp_path):
    file = write_problem(tmp_path / "case", "r = {'f': len(os.listdir('.') + os.listdir('settings'))}")
    (tmp_path / "meshes").mkdir()
    (file.parent / "meshes").symlink_to(tmp_path / "meshes")
    (file.parent / "settings").mkdir()
    (file.parent / "settings" / "params.json").write_text("{}")
    printed = optserver("check", file, data=tmp_path / "data").stdout
    assert "Left out: meshes is a link that leads out" in printed
    assert printed.split()[-1] == "4.0"  # the script, its own params.json, settings, and the file in that


def test_check_reads_a_decks_outputs_and_says_what_is_doubtful(tmp_path):
    solver = {"steps": ["cp deck.inp old.txt", "cat deck.inp"], "templates": ["*.inp"]}
    outputs = [{"name": "width", "after": "width"}, {"name": "f", "formula": "2 * width"}]
    file = write_problem(tmp_path / "case", solver=solver, outputs=outputs)
    (file.parent / "deck.inp").write_text("width = {x1=1.0:.1f}\n")
    (file.parent / "old.txt").write_text("width = 1.0\n")
    printed = optserver("check", file, data=tmp_path / "data").stdout
    assert "No template has a field for x2" in printed
    assert "is too coarse for x1" in printed
    assert "the solver overwrote old.txt" in printed
    assert printed.split()[-4:] == ["f", "1.0", "width", "0.5"]
