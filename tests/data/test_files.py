"""A file as people save it reads as the clean one does, or is refused with its cause."""

import csv
import gzip
import io
import struct
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from platform.data import describe
from search_spaces.loading import SHIPPED, load_space
from tests.helpers import ROLES, long_table, table
from trainables.base.errors import BadInput
from trainables.base.text import decode
from trainables.data.graph.edges import read_edges
from trainables.data.reading import limits
from trainables.data.reading.files import read_table
from trainables.data.reading.table import Table


def text(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def spaced(frame):
    return frame.map(lambda cell: f" {cell} " if cell == cell else cell).rename(columns=lambda name: f" {name} ")


def excel(frame):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as book:
        frame.to_excel(book, index=False, startrow=2)
        book.sheets["Sheet1"]["A1"] = "An export"
    return buffer.getvalue()


SAVINGS = {
    "semicolons.csv": lambda f: text(f, sep=";"),
    "tabs.tsv": lambda f: text(f, sep="\t"),
    "bars.txt": lambda f: text(f, sep="|"),
    "decimal commas.csv": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas.csv": lambda f: text(f, decimal=","),
    "bom.csv": lambda f: text(f).encode("utf-8-sig"),
    "utf16.txt": lambda f: text(f, sep="\t").encode("utf-16"),
    "windows.csv": lambda f: text(f).replace("\n", "\r\n").encode("cp1252"),
    "old mac.csv": lambda f: text(f).replace("\n", "\r"),
    "spaces.csv": lambda f: text(spaced(f)),
    "space and quotes.csv": lambda f: text(f, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "single quotes.tsv": lambda f: text(f, sep="\t", quoting=csv.QUOTE_NONNUMERIC, quotechar="'"),
    "units.csv": lambda f: text(f).replace("\n", "\n" + ",".join("-" * f.shape[1]) + "\n", 1),
    "padded with nul.csv": lambda f: text(f).replace("\n", "\0\n").replace("\0", "", 1),
    "upper.CSV": lambda f: text(f).upper(),
    "empty rows.csv": lambda f: "\n" + text(f).replace("\n", "\n\n  \n", 3) + "," * (f.shape[1] - 1) + "\n",
    "title.csv": lambda f: "Ward's export, 2024\n\n" + text(f),
    "padded title.csv": lambda f: "An export" + ";" * (f.shape[1] - 1) + "\n" + text(f, sep=";", decimal=","),
    "question marks.csv": lambda f: text(f, na_rep="?"),
    "na.csv": lambda f: text(f, na_rep="NA"),
    "zipped.csv.gz": lambda f: gzip.compress(text(f).encode()),
    "table.parquet": lambda f: f.to_parquet(),
    "table.parquet.gz": lambda f: gzip.compress(f.to_parquet()),
    "book.xlsx": excel,
}


def saved(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


@pytest.mark.parametrize("name", SAVINGS)
def test_a_table_reads_the_same(name, tmp_path):
    frame = table(300)
    assert describe(saved(tmp_path, name, SAVINGS[name](frame)), **ROLES) == describe(frame, **ROLES)


@pytest.mark.parametrize("name", SAVINGS)
def test_a_long_table_reads_the_same(name, tmp_path):
    frame, roles = long_table(80), ROLES | {"id": "patient", "time": "hour"}
    assert describe(saved(tmp_path, name, SAVINGS[name](frame)), **roles) == describe(frame, **roles)


@pytest.mark.parametrize("name", SAVINGS)
@pytest.mark.parametrize("by_id", [False, True])
def test_an_edge_list_reads_the_same(name, by_id, tmp_path):
    nodes, ends = (
        table(300).assign(key=[f"n{row}" for row in range(300)]),
        np.random.default_rng(0).integers(0, 300, (500, 2)),
    )
    edges = pd.DataFrame(nodes["key"].to_numpy()[ends] if by_id else ends * 1.0, columns=["from", "to"])
    roles = ROLES | ({"id": "key"} if by_id else {})
    paths = saved(tmp_path, name, SAVINGS[name](edges)), saved(tmp_path, "clean.csv", text(edges))
    found, clean = (describe(nodes, edges=str(path), **roles) for path in paths)
    assert found == clean
    assert clean["edges"] == len({frozenset(edge) for edge in ends.tolist() if edge[0] != edge[1]})


@pytest.mark.parametrize(
    "save",
    [
        lambda t: t.encode("utf-8-sig"),
        lambda t: t.encode("utf-16"),
        lambda t: (t + "# coût\n").replace("\n", "\r\n").encode("cp1252"),
        lambda t: t.replace("\n", "  \n\n").replace(": ", ":   "),
        lambda t: "---\n" + t.replace("0.1,", "1e-1,"),
    ],
)
def test_a_space_reads_the_same(save, tmp_path):
    path = saved(tmp_path, "space.yaml", save(SHIPPED["cicfm_pareto"].read_text("utf-8")))
    assert load_space(path).file == load_space("cicfm_pareto").file


def test_column_order_changes_nothing_but_a_value_does():
    frame = table(300)
    assert describe(frame.iloc[:, ::-1], **ROLES) == describe(frame, **ROLES)
    changed = frame.assign(lab=frame["lab"].mask(frame.index == 7, 9.0))
    assert describe(changed, **ROLES)["fingerprint"] != describe(frame, **ROLES)["fingerprint"]


def parsed(*cells, mark=None):
    return Table(["a"], [pa.array(cells)], mark).parse("a")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "2,000", "−3"], [1234.5, 2000, -3]),
        (["1.234,5", "2.000", "(3,5)"], [1234.5, 2000, -3.5]),
        (["$5", "12 %", "1\u00a0234", "１２", "3-"], [5, 12, 1234, 12, -3]),
        (["01:30", "48:00"], [1.5, 48]),
        (["1970-01-02", "1970/01/03", "1970-01-04T12:00", "5 Jan 1970"], [1, 2, 3.5, 4]),
        (["02/01/1970", "13/01/1970"], [1, 12]),
        (["1/2/1970", "1/13/1970"], [1, 12]),
        (["02.01.1970", "03.01.1970"], [1, 2]),
    ],
)
def test_numbers_and_dates_as_typed(cells, values):
    assert parsed(*cells).values.tolist() == values


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1,234", "5,678"], "row 1: '1,234' could have a decimal comma"),
        (["01/02/2024", "03/04/2024"], "row 1: '01/02/2024' could be more than one date"),
        ([*map(str, range(30)), "<5"], "row 31: '<5' is not a number"),
        (["1", "-inf"], "row 2: infinite"),
    ],
)
def test_an_ambiguous_cell_is_named(cells, cause):
    with pytest.raises(BadInput, match=cause):
        parsed(*cells)


def test_categories_that_look_like_other_things():
    assert parsed("0", "1", "2", "3+").levels == ["0", "1", "2", "3+"]
    assert parsed("None", "no", " NO", "Male", "male.", "NA").levels == ["male", "no", "none"]


@given(st.lists(st.floats(-1e30, 1e30), min_size=1, max_size=20), st.sampled_from(".,"))
def test_any_float_survives_either_decimal_mark(values, mark):
    assert parsed(*(repr(value).replace(".", mark) for value in values), mark=mark).values.tolist() == values


@given(st.lists(st.text("abé,;'\"\n <=", min_size=1, max_size=8), min_size=3, max_size=12), st.sampled_from(",;\t"))
def test_any_quoted_text_stays_in_its_cell(tmp_path_factory, words, separator):
    frame = pd.DataFrame({"first": range(len(words)), "note": [f"x{w}x" for w in words], "last": 1.5})
    read = read_table(saved(tmp_path_factory.mktemp("text"), "t.csv", text(frame, sep=separator)))
    assert read.names == list(frame)
    assert read.text("note").levels == Table.from_frame(frame).text("note").levels


@given(st.binary(max_size=200) | st.text('ab1,;\t\n\r".# ', max_size=80).map(str.encode))
def test_any_bytes_are_read_or_refused(tmp_path_factory, content):
    path = saved(tmp_path_factory.mktemp("bytes"), "t.csv", content)
    with pytest.raises(BadInput, match=r"t\.csv"):
        describe(path, **ROLES)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "", "empty"),
        ("t.csv", "a,sex,outcome\n", "no data rows"),
        ("t.csv", "a,A,outcome\n1,2,3\n", "column 'a' appears twice"),
        ("t.csv", "a,sex,outcome\n1,m,0\n1,m,0\n2,f\n", "row 3 has 2 fields"),
        ("t.csv", "a,sex,outcome\n1,m,0\n2,f,1\nTotal,,1\n", "holds totals"),
        ("t.csv.gz", gzip.compress(b"a,b\n" * 999)[:-20], "cannot be read"),
        ("t.parquet", "PAR1", "cannot be read as Parquet"),
        ("t.xlsx", "PK", "cannot be read as a workbook"),
        ("t.csv", "," * 20_000, "limit of 10,000 columns"),
        ("t.mat", "MATLAB 5.0", r"a \.mat file is not read .* SPSS"),
        ("t.rds", gzip.compress(b"X"), r"a \.rds file is not read .* SPSS"),
        ("t.h5.gz", gzip.compress(b"HDF"), r"a \.h5 file is not read .* SPSS"),
        ("t.unheard", bytes(range(256)), "is not text .* SPSS"),
        ("t.arff", "@attribute a real\n@attribute b real\n@data\n1,2\n{0 1}\n", "sparse ARFF is not read.* SPSS"),
        ("t.sav", "$FL2", r"cannot be read as a \.sav file"),
    ],
    ids=range(15),
)
def test_a_bad_file_is_named_with_its_cause(name, content, cause, tmp_path):
    with pytest.raises(BadInput, match=f"{name}.*{cause}"):
        describe(saved(tmp_path, name, content), **ROLES)


@pytest.mark.parametrize(
    ("limit", "name"), [("rows", "table.parquet"), ("rows", "na.csv"), ("bytes of text", "zipped.csv.gz")]
)
def test_limits(limit, name, tmp_path, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, limit, 100 if limit == "rows" else 10_000)
    with pytest.raises(BadInput, match=f"limit of .* {limit}"):
        describe(saved(tmp_path, name, SAVINGS[name](table(300))), **ROLES)


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def stata(frame):
    buffer = io.BytesIO()
    frame.astype({"admitted": "datetime64[s]", "sex": "category"}).to_stata(buffer, write_index=False, version=118)
    return buffer.getvalue()


def feather(frame):
    buffer = io.BytesIO()
    frame.to_feather(buffer)
    return buffer.getvalue()


def arff(frame):
    kinds = {"sex": "{Male, Female}", "outcome": "{no,yes}", "city": "string", "admitted": 'date "yyyy-MM-dd"'}
    head = "".join(f"@ATTRIBUTE {name}\t{kinds.get(name, 'numeric')}\n" for name in frame)
    rows = text(frame.assign(city=frame["city"].map("'{}'".format)), header=False, na_rep="?")
    return f"% it's a comment\n@relation ward\n{head}\n@data\n{rows}% the end\n"


OTHER_FORMATS = {
    "twice.csv": lambda f: text(pd.concat([f, f[["age"]]], axis=1)),
    "spaces.data": lambda f: text(f, sep=" ", na_rep="NA"),
    "aligned.txt": lambda f: text(f, sep=" ", na_rep="NA").replace(" Male", "     Male").replace("\n", "\n  "),
    "archive.zip": lambda f: zipped(**{"export/ward.csv": text(f), "__MACOSX/._ward.csv": "x"}),
    "table.dta": stata,
    "table.feather": feather,
    "table.jsonl.gz": lambda f: gzip.compress(
        f.astype({"admitted": str}).to_json(orient="records", lines=True).encode()
    ),
    "table.arff": arff,
    "two headers.csv": lambda f: ",".join(f"X{n}" for n in range(f.shape[1])) + "\n" + text(f),
    "named units.csv": lambda f: text(f).replace("\n", "\nyears,,mg/dl,cm,EUR,kg,,,\n", 1),
}


@pytest.mark.parametrize("name", OTHER_FORMATS)
def test_other_formats_and_layouts_read_the_same(name, tmp_path):
    frame = table(300)
    assert describe(saved(tmp_path, name, OTHER_FORMATS[name](frame)), **ROLES) == describe(frame, **ROLES)


@pytest.mark.parametrize("separator", ", \t")
def test_the_row_names_of_r_are_no_feature(separator, tmp_path):
    frame = table(300)
    content = frame.to_csv(sep=separator, index_label=False, quoting=csv.QUOTE_NONNUMERIC, na_rep="NA")
    found = describe(saved(tmp_path, "r.txt", content), **ROLES)
    assert found["fingerprint"] == describe(frame, **ROLES)["fingerprint"]
    assert found["columns"]["unnamed: 0"]["role"] == "identifier"


def test_spss_gives_the_names_of_its_codes_and_its_missing_values(tmp_path):
    frame = table(300)
    coded = frame.assign(sex=1.0 + (frame["sex"] == "Male"), weight=frame["weight"].fillna(-9))
    labels = {"sex": {1: "Female", 2: "Male"}}
    pyreadstat.write_sav(coded, tmp_path / "t.sav", variable_value_labels=labels, missing_ranges={"weight": [-9]})
    assert describe(tmp_path / "t.sav", **ROLES) == describe(frame, **ROLES)


def test_a_sparse_matrix_of_scipys_is_a_file_of_edges(tmp_path):
    matrix = sparse.random_array((300, 300), density=0.01, rng=0)
    sparse.save_npz(tmp_path / "edges.npz", matrix)
    np.savez(tmp_path / "other.npz", x=[1])
    assert describe(table(300), edges=tmp_path / "edges.npz", **ROLES) == describe(table(300), edges=matrix, **ROLES)
    with pytest.raises(BadInput, match=r"other\.npz: cannot be read as a sparse matrix"):
        describe(table(300), edges=tmp_path / "other.npz", **ROLES)


@given(st.text().filter(lambda text: not text.startswith("\ufeff")))
def test_valid_utf8_is_read_as_utf8(content):
    assert decode(content.encode()) == content


def test_shipped_spaces_keep_their_greek_letters():
    assert all(decode(path.read_bytes()) == path.read_text("utf-8") for path in SHIPPED.values())
    assert "σ" in decode(SHIPPED["sifair_ablation"].read_bytes())


@pytest.mark.parametrize("name", ["ward.xpt", "h181.ssp"])
def test_a_sas_transport_file_keeps_its_zeros(name, tmp_path):
    def card(content):
        return content.ljust(-(-len(content) // 80) * 80)

    def header(kind, digits="0" * 30):
        return card(f"HEADER RECORD*******{kind:8}HEADER RECORD!!!!!!!{digits}".encode())

    stamp = b"01JAN20:00:00:00"
    content = header("LIBRARY") + b"SAS     SAS     SASLIB  9.4".ljust(64) + stamp + card(stamp)
    content += header("MEMBER", "000000000000000001600000000140") + header("DSCRPTR")
    content += b"SAS     WARD    SASDATA 9.4".ljust(64) + stamp + card(stamp)
    content += header("NAMESTR", "000000000100000000000000000000")
    content += card(struct.pack(">hhhh8s40s8s76x", 1, 0, 8, 1, b"DOSE    ", b" " * 40, b" " * 8)) + header("OBS")
    content += card(bytes.fromhex("0000000000000000 4110000000000000 4128000000000000 2e00000000000000"))
    values = read_table(saved(tmp_path, name, content)).numbers("dose").values
    np.testing.assert_array_equal(values, [0, 1, 2.5, np.nan])


@pytest.mark.parametrize("columns", [slice(None), ["age", "lab", "height"], ["sex", "city", "outcome"]])
def test_a_file_without_a_header_is_told_so(columns, tmp_path):
    with pytest.raises(BadInput, match="has no header"):
        read_table(saved(tmp_path, "t.data", text(table(300).loc[:, columns], header=False)))


@pytest.mark.parametrize("names", [[0, 1, 2], ["2019", "2020", "2021"], ["10", "5", "age"], ["x1", "x2", "y"]])
def test_numbers_can_be_column_names(names, tmp_path):
    frame = table(300)[["lab", "height", "age"]].set_axis(names, axis=1)
    read = read_table(saved(tmp_path, "t.csv", text(frame)))
    assert (read.names, read.rows) == ([str(name) for name in names], 300)


def test_positions_are_those_of_pandas(tmp_path):
    path = saved(tmp_path, "t.csv", 'a,b,c\n0,x,1\n,,\n\n2,"x\ny",1\n  \n,\n4,x,1\n,,\n')
    read = read_table(path)
    assert read.positions.tolist() == pd.read_csv(path).dropna().index.tolist() == [0, 2, 4]


def test_ids_are_neither_folded_nor_parsed(tmp_path):
    ids = ["PT-0001", "pt-0001", "3.1", "3.10", "007", "7"]
    read = read_table(saved(tmp_path, "t.csv", text(pd.DataFrame({"key": ids, "a": 1}))))
    assert read.spelled("key").tolist() == ids
    assert sorted(read.ids("key").levels) == sorted(ids)
    edges = read_edges(saved(tmp_path, "edges.csv", "from,to\n3.10,007\npt-0001,7\n"), read, "key")
    assert edges.T.tolist() == [[1, 5], [3, 4]]


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["250.1", "250.10", "250", "250.00"], ["250", "250.00", "250.1", "250.10"]),
        (["1", "1.0", "2.0"], ["1", "2"]),
        (["NA", "EU", "APAC"], ["apac", "eu", "na"]),
        (["NA", "EMEA", "APAC", "LATAM", ""], ["apac", "emea", "latam", "na"]),
        (["NA", "M", "F"], ["f", "m"]),
        (["NA", "MALE", "FEMALE"], ["female", "male"]),
        (["NA", "YES", "NO"], ["no", "yes"]),
    ],
)
def test_codes_stay_apart(cells, levels):
    training = Table(["a"], [pa.array(cells)])
    whole = training.text("a")
    assert whole.levels == levels
    for row, cell in enumerate(cells):
        alone = Table(["a"], [pa.array([cell])]).read_as(training.notations).text("a")
        assert alone.codes(levels)[0] == whole.values[row]


@pytest.mark.parametrize(
    "cells", [["1.081", "0.5"], ["1,081", "0,5"], ["1,081", "2,500.5"], ["1.081", "2.500,5"], ["1/2/1970", "13/1/1970"]]
)
@pytest.mark.parametrize("mark_of_other_columns", ".,")
def test_a_cell_reads_alone_as_it_did_in_training(cells, mark_of_other_columns):
    training = Table(["a"], [pa.array(cells)], None)
    values = training.numbers("a").values
    alone = Table(["a"], [pa.array(cells[:1])], mark_of_other_columns).read_as(training.notations)
    assert alone.numbers("a").values[0] == values[0]


@pytest.mark.parametrize("cells", [["1,081"], ["1.081", "2,5"]])
def test_a_new_cell_that_could_be_either_number_is_refused(cells):
    with pytest.raises(BadInput, match=r"row 1: .* could have a decimal"):
        Table(["a"], [pa.array(cells)]).read_as({}).numbers("a")


def test_one_column_may_have_a_space_in_its_name(tmp_path):
    assert read_table(saved(tmp_path, "t.csv", "blood pressure\n120\n130\n125\n")).names == ["blood pressure"]
