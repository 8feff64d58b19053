import ast
import copy
import json
import os
import random
import re
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import solver
from solver.certificates import check
from tests.support.certificates import first_shortest, made, padded, refusal
from tests.support.puzzles import breadth_first, play, reference, small_puzzles
from tests.support.runs import ROOT

ONE_MOVE = {"board": "0**/***", "goal": "***/**0", "length": 1, "moves": "a2c1"}
SOUND = ONE_MOVE | {"proof": [["refute", {"length": 1}]]}


@pytest.fixture(scope="module")
def certificates():
    """Short ones, which between them take every kind of step."""
    found = []
    for row in reference("classic_random")[:200]:
        moves = solver.solve(row["board"], heuristic="flow").moves
        found.append(made(row["board"], play(row["board"], moves), moves))
    chosen = found[:2]
    for kind in "close", "split", "move", "shortcut":
        with_kind = [each for each in found if any(step[0] == kind for step in each["proof"])]
        chosen.append(min(with_kind, key=lambda each: len(each["proof"])))
    assert not any(map(refusal, chosen))
    return chosen


def with_padding(certificate):
    moves = padded(certificate["board"], certificate["moves"].split())
    return certificate | {"moves": " ".join(moves), "length": len(moves)}


def test_a_padded_solution_is_refused_under_any_proof(certificates):
    for certificate in certificates:
        for proof in [[], SOUND["proof"], *(other["proof"] for other in certificates)]:
            assert "step" in refusal(with_padding(certificate) | {"proof": proof})


def test_another_boards_proof_is_refused(certificates):
    for certificate in certificates:
        for other in certificates:
            if other["board"] != certificate["board"]:
                assert "step" in refusal(certificate | {"proof": other["proof"]})


def test_a_dropped_branch_is_refused(certificates):
    for certificate in certificates:
        steps = certificate["proof"]
        for at in [at for at, step in enumerate(steps) if step[0] in ("refute", "shortcut")][-12:]:
            assert "step" in refusal(certificate | {"proof": steps[:at] + steps[at + 1 :]})
        assert "no case" in refusal(certificate | {"proof": steps + steps[-1:]})


def test_no_change_of_numbers_proves_too_much(certificates):
    """Each claim is false, and only just: its proof holds for a length two less."""
    rng = random.Random(1)
    for certificate in map(with_padding, certificates):
        for _ in range(25):
            proof = copy.deepcopy(certificate["proof"])
            for step in proof:
                if step[0] == "split":
                    step[2] += rng.choice([-1, 0, 0, 1])
                elif step[0] in ("refute", "close"):
                    for name in rng.choices([*step[1], "length"], k=2):
                        weight = step[1].get(name, 0)
                        step[1][name] = rng.choice([0, -weight, weight - 1, weight + 2, 10**17])
            assert "step" in refusal(certificate | {"proof": proof})


def random_fact(rng, case):
    squares = " ".join(rng.sample(sorted(case.board), rng.randint(1, min(len(case.board), 4))))
    jump = rng.choice(sorted(case.graph.jumps))
    name = rng.choice(
        [
            "length",
            f"assumption {rng.randrange(3)}",
            f"flow {jump[0]} {squares.split()[0]}",
            f"flows {jump[0]} {' '.join(str(rng.randrange(9)) for _ in case.board)}",
            f"island {squares}",
            f"goal-island {squares}",
            f"spur {jump}",
            f"onward {jump[1:]}",
        ]
    )
    return name + rng.choice(["", "", f" @{rng.randrange(len(case.history) + 1)}"])


def holds(inequality, jumps):
    return sum(inequality.coefficients.get(jump, 0) for jump in jumps) >= inequality.least


@settings(max_examples=60)
@given(small_puzzles(), st.randoms(use_true_random=True))
def test_no_rule_excludes_a_real_counterexample(puzzle, rng):
    """Follows the first shortest solution down random steps, against a claim two moves longer."""
    goal, board = puzzle[0].goal, puzzle[1][1]
    if not (shortest := first_shortest(board, goal)):
        return
    case = check.first_case(board, goal, padded(board, shortest))
    boards = [check.read_board(play(board, shortest[:at])) for at in range(len(shortest))]
    jumps = [
        next(
            jump
            for name, jump in case.graph.jumps.items()
            if name[1:] == move and check.after(before, *jump)
        )
        for before, move in zip(boards, shortest, strict=True)
    ]
    while jumps:
        for _ in range(60):
            with suppress(check.Refused):  # the fact does not apply
                assert holds(check.fact(case, random_fact(rng, case)), jumps)
        if rng.random() < 0.4:
            chosen = {
                rng.choice(jumps),
                *rng.sample(list(case.graph.jumps.values()), rng.randint(0, 1)),
            }
            most = rng.randint(0, 1)
            cases = list(check.take_step(case, ["split", " ".join(map("".join, chosen)), most]))
            case = cases[sum(Counter(jumps)[jump] for jump in chosen) > most]
        else:
            end = rng.choice(["first", "last"])
            jump = jumps.pop(0 if end == "first" else -1)
            [case] = [each for each in check.move(case, end) if each.history[-1][1] == jump]
            known = case.first_moves if end == "first" else case.last_moves
            for other in known, known[::-1], sorted(known), known[2:], ():
                with pytest.raises(check.Refused):
                    check.shortcut(case, end, list(other))
        assert case.possible.issuperset(jumps)
    with pytest.raises(check.Refused, match="the goal is reached"):
        list(check.move(case, "first"))
    assert breadth_first(goal)[board][0] == len(shortest)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"length": 3}, "the length is 3, but there are 1 moves"),
        ({"length": True}, "not an object of just"),
        ({"length": 1.0}, "not an object of just"),
        ({"length": 10_001, "moves": "a2c1 c1a2 " * 5000 + "a2c1"}, "over 10000 moves"),
        ({"lower_bound": 1}, "not an object of just"),
        ({"note": ""}, "not an object of just"),
        ({"moves": "a2b1"}, "move 1, 'a2b1', is not legal"),
        ({"moves": "c1a2"}, "is not legal"),
        ({"goal": "***/**1"}, "do not reach the goal"),
        ({"goal": "***/#*0"}, "different squares"),
        ({"goal": "***/**0+rook"}, "no other pieces or rules"),
        ({"board": "0**/**"}, "differ in length"),
        ({"board": "\x1b[2J"}, "'\\x1b[2J' is not a board"),
        ({"board": "/".join(["*" * 9] * 9)}, "too large"),
        ({"proof": []}, "a case still open"),
        ({"proof": [None]}, "step 1 fails: it is not a step"),
        ({"proof": [["refute", {}]]}, "no contradiction"),
        ({"proof": [["refute", {"length": -1}]]}, "not a whole number of 0 or more"),
        ({"proof": [["refute", {"length": 0.5}]]}, "not a whole number"),
        ({"proof": [["refute", {"length": True}]]}, "not a whole number"),
        ({"proof": [["refute", {"length": float("inf")}]]}, "not a whole number"),
        ({"proof": [["split", "0a2c1", True]]}, "not a step"),
        ({"proof": [["split", "0a2c1", 0.5]]}, "not a step"),
        ({"proof": [0] * check.MAX_VALUES}, "values"),
        ({"proof": [["refute", {"length": 10**30}]]}, "over 18 digits"),
        ({"proof": [["refute", {"flow 0 a2": 1}]]}, "0a2c1 has the positive coefficient 1"),
        ({"proof": [["refute", {"flow 0 z9": 1}]]}, "names no fact"),
        (
            {"proof": [["refute", {"flows 0 3 0 0 0 0 1": 1}]]},
            "0a2c1 has the positive coefficient 2",
        ),
        ({"proof": [["refute", {"flows 0 1 0 0 0 0": 1}]]}, "names no fact"),
        ({"proof": [["refute", {"flows 0 1 0 0 0 0 ": 1}]]}, "not a whole number"),
        ({"proof": [["refute", {"flows 0 1 0 0 0 0 -1": 1}]]}, "not a whole number"),
        ({"proof": [["refute", {"flows 0 1 0 0 0 0 " + "9" * 5000: 1}]]}, "not a whole number"),
        ({"proof": [["refute", {"assumption 0": 1}]]}, "out of range"),
        ({"proof": [["refute", {"length @0": 1}]]}, "out of range"),
        ({"proof": [["refute", {"island": 1}]]}, "need not change"),
        ({"proof": [["refute", {"island a2 c1": 1}]]}, "has an empty square"),
        ({"proof": [["refute", {"spur 0a2c1": 1}]]}, "one empty square"),
        ({"proof": [["split", "0a2c1", -1]]}, "below 0"),
        ({"proof": [["split", "", 0]]}, "does not exist"),
        ({"proof": [["shortcut", "first", ""]]}, "no better"),
        ({"proof": [["close", {}]] * 5000}, "cases deep"),
    ],
)
def test_a_faulty_certificate_is_refused_with_the_reason(change, reason):
    assert refusal(SOUND) is None
    assert reason in refusal(SOUND | change)


def test_the_checker_runs_alone_and_never_gives_a_traceback(tmp_path):
    sound = json.dumps(SOUND).encode()
    faulty = {
        "empty": b"",
        "cut": sound[:-9],
        "deep": b"[" * 1_000_000,
        "binary": bytes(range(256)),
        "digits": b"9" * 100_000,
        "twice": b'{"length": 3, ' + sound[1:],
        "huge": sound + b" " * check.MAX_BYTES,
    }
    for name, data in (faulty | {"sound": sound}).items():
        (tmp_path / name).write_bytes(data)

    def run(*names, stdout=subprocess.PIPE):
        command = [sys.executable, "-I", "-S", check.__file__, *names]
        return subprocess.run(
            command, cwd=tmp_path, stdout=stdout, stderr=subprocess.PIPE, text=True
        )

    passed, failed = run("sound"), run(*faulty, "missing", ".", "sound")
    assert (passed.returncode, failed.returncode, run().returncode) == (0, 1, 1)
    assert passed.stdout == "sound: from 0**/*** to ***/**0 the fewest moves are 1\n"
    assert failed.stdout == passed.stdout
    refused = [line.partition(": REFUSED: ")[0] for line in failed.stderr.splitlines()]
    assert refused == [*faulty, "missing", "."]
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as broken_pipe:
        unread = run("sound", stdout=broken_pipe)
    assert (unread.returncode, unread.stderr) == (1, "")


def test_a_folder_stands_for_its_certificates(tmp_path, capsys):
    assert check.main([str(tmp_path)]) == 1
    assert "no .json file" in capsys.readouterr().err
    bound = {"board": "0**/***", "goal": "***/**0", "lower_bound": 1, "proof": SOUND["proof"]}
    for name, content in {"row-10.json": bound, "row-9.json": SOUND, "notes.txt": ""}.items():
        (tmp_path / name).write_text(json.dumps(content))
    assert check.main([str(tmp_path)]) == 0
    assert capsys.readouterr().out.splitlines() == [
        f"{tmp_path}/row-9.json: from 0**/*** to ***/**0 the fewest moves are 1",
        f"{tmp_path}/row-10.json: from 0**/*** to ***/**0 the fewest moves are at least 1",
    ]
    for false in 2, 1.0, True, None:
        (tmp_path / "row-3.json").write_text(json.dumps(bound | {"lower_bound": false}))
        assert check.main([str(tmp_path)]) == 1
        assert "row-3.json: REFUSED" in capsys.readouterr().err


def test_the_manuals_proof_is_accepted_and_its_table_is_true():
    page = (ROOT / "docs" / "certificates.md").read_text()
    certificate = json.loads(page.split("```json")[1].split("```")[0])
    assert refusal(certificate) is None
    claim = certificate["board"], certificate["goal"], certificate["moves"].split()
    case, weights = next(check.move(check.first_case(*claim), "first")), certificate["proof"][1][1]
    table = re.findall(r"^\| (\d) \| `(.*)` \| (.*) ≥ (\S+) \|$", page.replace("−", "-"), re.M)
    assert {name: int(weight) for weight, name, _, _ in table} == weights
    for _, name, left, least in table:
        terms = re.findall(r"(-?) ?([01]\w{4})", left)
        written = {case.graph.jumps[jump]: int(sign + "1") for sign, jump in terms}
        everything = dict.fromkeys(case.graph.jumps.values(), -1)
        assert check.fact(case, name) == (written or everything, int(least))
    assert check.add_up(case, weights).least == 1


def test_the_checker_uses_the_standard_library_and_integers_alone():
    for node in ast.walk(ast.parse(Path(check.__file__).read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = getattr(node, "module", node.names[0].name)
            assert module.partition(".")[0] in sys.stdlib_module_names
        assert not isinstance(node, ast.Div)
        assert not isinstance(getattr(node, "value", None), float)
