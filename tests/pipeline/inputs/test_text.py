import bz2
import csv
import gzip
import io
import json
import lzma
import re
from contextlib import suppress

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline import UsageError
from pipeline.inputs import textfiles
from tests.support.inputs import BOARDS, SAMPLES, read_boards, read_rows

A, B, C = BOARDS
SPACED = [board.replace("*", " ") for board in BOARDS]
ROWS = [
    {"board": board, "id": f"00{number}", "note": note}
    for number, (board, note) in enumerate(zip(BOARDS, ["é 马", "", "NA"], strict=True))
]


def table(separator=",", header=("id", "board", "note"), quote=""):
    rows = [header, *((row["id"], row["board"].replace("*", " "), row["note"]) for row in ROWS)]
    return "".join(separator.join(quote + field + quote for field in row) + "\n" for row in rows)


def grids(boards):
    return "".join(board.replace("/", "\n") + "\n" for board in boards)


FORMATS = {
    "a.csv": table(),
    "a.tsv": table("\t"),
    "a.jsonl": "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS),
    "a.json": json.dumps(ROWS, ensure_ascii=False),
    "a.pretty.json": json.dumps(ROWS, indent=1),
    "a.jq.json": "".join(json.dumps(row, indent=1) + "\n" for row in ROWS),
    "list.json": json.dumps(BOARDS),
    "words.in": "3 " + " ".join(BOARDS).replace("/", " "),
    "squares.in": "3\n" + "".join(" ".join(row) + "\n" for row in grids(BOARDS).split()),
    "lines.txt": "\n".join(SPACED) + "\n",
    "scoi.in": "3\n" + grids(BOARDS),
    "uva.in": "3\n" + grids(SPACED),
    "grids.txt": grids(BOARDS),
}
SAVINGS = {
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "no last line end": lambda text: text.removesuffix("\n").encode(),
    "empty lines": lambda text: ("\n" + text.replace("\n", "\n\n  \n")).encode(),
    "gzip": lambda text: gzip.compress(text.encode("utf-16"), mtime=0),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode("utf-8-sig")),
    "zstd": lambda text: pa.compress(text.encode(), "zstd", asbytes=True),
}


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_however_it_is_saved_and_named(save, name):
    expected = ROWS if name.startswith("a.") else [{"board": board} for board in BOARDS]
    for saving, encode in SAVINGS.items():
        for saved_as in (name, name.upper() + ".gz", "no-extension"):
            assert read_rows(save(saved_as, encode(FORMATS[name]))) == expected, (saving, saved_as)


@pytest.mark.parametrize(
    "text",
    [
        table(";"),
        table("|"),
        table(quote='"'),
        table(", "),
        table(" , "),
        table(", ", quote='"'),
        "id,board,note\n" + table(" , ").partition("\n")[2],
        table(header=(" id", "BOARD ", "note")),
        "sep=;\n" + table(";"),
        "Board\n\n" + table(),
        "Boards, as of 10/10/2010,,\n,,\n# by me\n" + table(),
        'The "best\n' + table(),
        table().replace("\n", ",,\n"),
        table() + ',,\n , ,\n"","",""\n',
        table().replace(",\n", "\n"),
    ],
)
def test_tables_as_people_save_them(save, text):
    assert read_rows(save("a.csv", text)) == ROWS


@pytest.mark.parametrize(
    ("faulty", "good"),
    [
        (A.replace("0", "O"), B),
        (A.replace("*", "x"), B),
        (A + "?", B),
        ("xoxxo/ox-xx/xoxxx/oxoox/ooooo", B),
        (A.replace("/", "").replace("*", "-"), B.replace("/", "")),
        ("nNnnN/Nn1nn/nNnnn/NnNNn/NNNM w - - 0 1", "nNnnN/Nn1nn/nNnnn/NnNNn/NNNNN w - - 0 1"),
        (str([1] * 12 + [7] + [0] * 12), str([1] * 12 + [2] + [0] * 12)),
    ],
)
@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.txt"])
def test_a_misspelt_first_board_is_no_header_and_no_title(save, name, faulty, good):
    for header in "", "board\n", "position\n" * (name != "a.txt"):
        boards = read_boards(save(name, f"{header}{faulty}\n{faulty}\n{good}\n"))
        assert (boards[:2], len(boards)) == ([faulty] * 2, 3)


def test_rows_above_a_repeated_header_are_no_title(save):
    text = f"board,goal\n1*1/***/0*0,guarini\nboard,goal\n{A},classic\n"
    assert read_boards(save("a.csv", text)) == ["1*1/***/0*0", "board", A]


@pytest.mark.parametrize("separator", ["\t", ",", " "])
def test_row_names_as_r_writes_them(save, separator):
    text = f'"id" "board"\n"1" 7 "{A}"\n"2" 8 "{B}"\n'.replace(" ", separator)
    assert read_rows(save("a.txt", text)) == [
        {"board": A, "column_1": "1", "id": "7"},
        {"board": B, "column_1": "2", "id": "8"},
    ]
    assert read_rows(save("a.tsv", f'"board"\n"a"\t"{A}"\n')) == [{"board": A, "column_1": "a"}]


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "dict"])
@pytest.mark.parametrize("indent", [0, 1])
def test_a_whole_table_in_one_json_object_gets_advice(save, orient, indent):
    frame = pd.DataFrame(ROWS)
    if orient == "dict":
        text = json.dumps(frame.to_dict("list"), indent=indent or None)
    else:
        text = frame.to_json(orient=orient, indent=indent)
    with pytest.raises(UsageError, match=r"a.json is one JSON object.*orient='records'"):
        read_rows(save("a.json", text))


def test_a_folder_stands_for_its_compressed_files_too(save):
    for board, (end, name) in zip(
        BOARDS, {"bz2": "bzip2", "xz": "xz", "zst": "zstd"}.items(), strict=True
    ):
        file = save(f"a.csv.{end}", SAVINGS[name](f"board\n{board}\n"))
    assert read_boards(file.parent) == BOARDS


def test_what_is_passed_over_is_announced(save, capsys):
    assert read_boards(save("a.csv", f"My boards\nposition\n{A}\n")) == [A]
    assert re.search(
        "skipped 1 line .*'My boards'\n.*'position', is taken", capsys.readouterr().err
    )


@pytest.mark.parametrize(
    ("name", "text", "boards"),
    [
        ("a.csv", f"{A}\n{B}\n", [A, B]),
        ("a.csv", f"11*0\n{B}\n", ["11*0", B]),
        ("a.csv", f'"{A}",\n"{B}",\n', [A, B]),
        ("a.csv", f"board\n{A}\n1,2\n", [A, "1,2"]),
        ("a.csv", f'board\n"{A.replace("/", chr(10))}"\n', [A]),
        ("a.csv", f"id,board\n1,{A}\nTotal\n", [A, ""]),
        ("a.csv", "id,board\n", []),
        ("a.txt", f"Board\n{A}\n", [A]),
        ("a.txt", f"oops\n{A}\n", ["oops", A]),
        ("a.txt", f"3\n{A}\n", ["3", A]),
        ("a.txt", f"{A.replace('/', '')}\n{B}\n", [A, B]),
        ("a.txt", f"{A.split('/')}\n", [A]),
        ("a.txt", "", []),
        ("a.csv", "\n\u3000", []),
        ("a.in", "0\n", []),
        ("a.in", "2\n" + grids([A, B.replace("*", "x")]), [A, B.replace("*", "x")]),
        ("a.jsonl", f'"{A}"\n{json.dumps(B.split("/"))}\n7\n', [A, B, "7"]),
        ("a.jsonl", f'{{"Board": "{A}"}}\n{{"board": "{B}"}}\n{{}}\n', [A, B, None]),
        ("a.json", json.dumps({"board": A.split("/"), "by": {"name": "me"}}), [A]),
        ("a.csv", f"0\n{A}\n", [A]),
        ("a.jsonl", f'{{"fen": "{A}"}}\n', [A]),
    ],
)
def test_no_row_is_dropped(save, name, text, boards):
    assert read_boards(save(name, text)) == boards


@pytest.mark.parametrize("name", ["board-letters.csv", "numpy-print.csv"])
def test_letters_symbols_and_printed_arrays(name):
    assert set(read_boards(SAMPLES / name, goal="guarini")) == {"1*1/***/0*0"}


@pytest.mark.parametrize("indent", [None, 1])
def test_a_json_array_may_be_far_longer_than_a_line(save, monkeypatch, indent):
    monkeypatch.setattr(textfiles, "BLOCK", 40)
    monkeypatch.setattr(textfiles, "MAX_LINE", 100)
    assert read_rows(save("a.json", json.dumps(ROWS * 20, indent=indent))) == ROWS * 20
    assert read_rows(save("a.json", json.dumps([], indent=indent))) == []
    with pytest.raises(UsageError, match="a value has over 100 characters"):
        read_rows(save("a.json", json.dumps([*ROWS, {"note": "x" * 999}], indent=indent)))


@pytest.mark.slow
@given(st.lists(st.one_of(st.none(), st.floats(-1e9, 1e9), st.text(max_size=150)), max_size=9))
def test_a_json_array_may_be_cut_into_blocks_anywhere(tmp_path_factory, values):
    file = tmp_path_factory.getbasetemp() / "cut.json"
    file.write_text(json.dumps([{"board": A, "in": {"values": values}}] * 3))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(textfiles, "BLOCK", 7)
        assert [json.loads(row["in"])["values"] for row in read_rows(file)] == [values] * 3


def test_a_row_may_be_far_longer_than_a_block(save):
    rows = [{"board": A, "logprobs": '-0.25, "a"' * 300_000}, {"board": B, "logprobs": ""}]
    csv.writer(text := io.StringIO()).writerows([rows[0], *(row.values() for row in rows)])
    assert read_rows(save("a.csv", text.getvalue())) == rows
    assert read_rows(save("a.jsonl", "\n".join(map(json.dumps, rows)))) == rows
    assert read_rows(save("a.json", json.dumps(rows))) == rows


def test_a_line_has_a_limit(save, monkeypatch):
    monkeypatch.setattr(textfiles, "BLOCK", 40)
    monkeypatch.setattr(textfiles, "MAX_LINE", 100)
    assert read_boards(save("a.txt", f"{A}\r\n{'x' * 100}\r\n{B}")) == [A, "x" * 100, B]
    with pytest.raises(UsageError, match=r"a.txt, line 2: .* limit of 100 characters"):
        read_rows(save("a.txt", f"{A}\n{'x' * 101}\n"))


def test_half_an_emoji_becomes_the_replacement_character(save):
    cut = {"board": A, "reply": "🎉 \ud83c", "replies": ["\udf89"], "chat": {"text": "\ud83c"}}
    whole = {"reply": "🎉 \ufffd", "replies": ["\ufffd"], "chat": '{"text": "\ufffd"}'}
    assert read_rows(save("a.jsonl", json.dumps(cut))) == [{"board": A, **whole}]


def test_a_count_that_looks_like_a_row(save):
    assert read_boards(save("a.in", "10000\n" + grids([A]) * 10000)) == [A] * 10000


def test_columns_without_a_name_of_their_own(save):
    assert read_rows(save("a.csv", f",board,id,id,\n0,{A},1,2,3\n")) == [
        {"board": A, "column_1": "0", "id": "1", "id_4": "2", "column_5": "3"}
    ]


def test_json_values_keep_their_meaning_whichever_line_brings_them(save, monkeypatch):
    monkeypatch.setattr(textfiles, "BLOCK", 200)
    first = {"n": 1, "x": 1, "big": 2**60, "mixed": 7, "day": "2020-01-01", "moves": ["a"]}
    last = {"n": None, "x": 0.5, "big": 0.5, "mixed": "007", "late": {"a": [True]}, "moves": []}
    lines = [json.dumps({"board": A, **row}) for row in [first] * 9 + [last]]
    rows = read_rows(save("a.jsonl", "\n".join(lines)))
    assert rows[0] == {"board": A, **first, "big": str(2**60), "mixed": "7", "late": None}
    assert rows[9] == {"board": A, **last, "big": "0.5", "day": None, "late": '{"a": [true]}'}


@given(
    st.lists(st.text('ab ,;"\n\r\0\\é', max_size=6), min_size=1, max_size=12),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_csv_values_are_kept_across_blocks(tmp_path_factory, notes, quoting):
    rows = [("board", "note"), (A, "first"), *((A, note) for note in notes)]
    csv.writer(text := io.StringIO(), quoting=quoting).writerows(rows)
    file = tmp_path_factory.getbasetemp() / "notes.csv"
    file.write_bytes(text.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(textfiles, "BLOCK", 70)
        assert [row["note"] for row in read_rows(file)] == ["first", *notes]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", f"id,board\n1,{A}\n2,{B},3\n", "line 3: 3 fields, but the header has 2"),
        ("a.csv", f'id,board\n1,{A}\n"2,{B}\n3,{C}\n', "line 3: a quote is not closed"),
        ("a.csv", f"board,moves\n{A},a1b3,b3c5\n", "line 2: 3 fields, but the header has 2"),
        ("a.csv", f"1,{A}x\n2,{B}\n", "2 columns but no header"),
        ("a.csv", f"骑士精神\n{table()}".encode("utf-16-le"), "line 1: .*Save text as UTF-8"),
        ("a.csv", f"id,start\n1,{A}\n", "its columns are 'id', 'start'.*--board-column"),
        ("a.csv", f"1,{A}\n2,{B}\n", "2 columns but no header"),
        ("a.csv", f"board,board\n{A},{B}\n", "several columns"),
        ("a.csv", f"id,board\n1,{A}\né,{B}\n".encode("cp1252"), "line 3: this is not UTF-8"),
        ("a.csv", table().encode("utf-16")[:-1], "damaged utf-16"),
        ("a.csv", b"PK\x03\x04\x14\0\x08\xee", "Excel workbook"),
        *(("a.csv", SAVINGS[name](table())[:-9], "damaged") for name in ("gzip", "xz", "zstd")),
        ("a.txt", "1*1/***/0*0\n", "fits --goal guarini"),
        ("a.in", "1\n" + grids(["1*1/***/0*0"]), "fit --goal guarini"),
        ("a.in", "3\n" + grids([A, B]), "line 1: 3 boards announced, but the input ends after 2"),
        ("a.in", "1\n" + grids([A, B]), "line 7: this is board 2"),
        ("a.in", "2\n" + grids([A, B[:-6]]), "line 7: the input ends after 4"),
        ("a.jsonl", f'{{"board": "{A}"}}\n{{"board": \n', "line 2: this is not JSON"),
        ("a.jsonl", f'{{"board": "{A}"}} {{"board": "{B}"}}', "line 1: this is not JSON"),
        ("a.jsonl", f'{{"board": "{A}", "board": "{B}"}}', "line 1: a key appears twice"),
        ("a.jsonl", f'{{"Board": "{A}", "BOARD": "{B}"}}', "several columns"),
        ("a.jsonl", "[" * 100_000, "line 1: .* too deeply nested"),
        ("a.json", json.dumps(ROWS)[:-1], "line 1: the file ends before the array does"),
        ("a.json", json.dumps(ROWS, indent=1).replace("},", "}"), "line 7: .*Expecting ','"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_names_the_file_and_the_cause(save, name, content, cause):
    with pytest.raises(UsageError, match=f"{name}.*{cause}"):
        read_rows(save(name, content))


@given(
    st.sampled_from(["a.csv", "a.txt", "a.jsonl"]),
    st.lists(st.sampled_from([A, "board", "sep=", "10110", '{"a":1}', *',;"\n\n\r \t\f\0　1[x'])),
)
def test_any_text_is_read_or_refused(tmp_path_factory, name, pieces):
    file = tmp_path_factory.getbasetemp() / name
    file.write_bytes((text := "".join(pieces)).encode())
    with suppress(UsageError):
        assert str(read_rows(file)).count(A) <= text.count(A)
