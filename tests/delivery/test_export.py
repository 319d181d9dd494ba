import csv
import gzip
import io
import json
from dataclasses import asdict, replace
from datetime import UTC, datetime

import pytest
import zstandard

from newscrawl.delivery import files
from newscrawl.delivery.export import write_articles
from newscrawl.errors import UsageError
from newscrawl.records import Article

ARTICLE = Article(
    id="ab12",
    seq=7,
    url="https://harbour.example/news/4821.html",
    title='大桥封闭, "Fähre" fällt aus',
    published="2024-05-03T23:40:00-07:00",
    authors=["Ann Lee", "王小明"],
    body="The vote was close.\n\nIt took\u2028all\x85night.",
    fetched="2024-05-10T02:00:00+00:00",
    extra={"desk": "City"},
    links=[{"url": "https://harbour.example/vote", "text": "vote"}],
    images=[{"url": "https://harbour.example/quay.jpg", "caption": None}],
    tags=["Ferry", "Fares"],
    rights=["noai"],
)


async def stream(*articles):
    for article in articles:
        if isinstance(article, Exception):
            raise article
        yield article


async def csv_rows(tmp_path, *articles):
    await write_articles(stream(*articles), tmp_path / "out.csv")
    data = (tmp_path / "out.csv").read_bytes()
    assert data.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize(
    ("name", "unpack"),
    [
        ("a.jsonl", bytes),
        ("a.JSONL.GZ", gzip.decompress),
        ("a.ndjson.zst", lambda data: zstandard.decompress(data, 10**6)),
    ],
)
async def test_json_lines_are_one_line_each_by_any_definition(tmp_path, name, unpack):
    assert await write_articles(stream(ARTICLE, ARTICLE), tmp_path / name) == 2
    lines = unpack((tmp_path / name).read_bytes()).decode().splitlines()
    assert list(map(json.loads, lines)) == [asdict(ARTICLE)] * 2


async def test_csv_has_a_column_for_each_extra_field(tmp_path):
    first, second = await csv_rows(tmp_path, ARTICLE, replace(ARTICLE, extra={"price": "4"}))
    assert (first["title"], first["authors"]) == (ARTICLE.title, "Ann Lee; 王小明")
    assert (first["extra"], first["extra.desk"], first["extra.price"]) == (
        '{"desk":"City"}',
        "City",
        "",
    )
    assert (second["extra.desk"], second["extra.price"]) == ("", "4")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1"])
async def test_csv_holds_no_live_formula(tmp_path, text):
    [row] = await csv_rows(
        tmp_path, replace(ARTICLE, title=text, authors=[text], extra={"x": text})
    )
    assert row["title"] == row["authors"] == row["extra.x"] == f"'{text}"


async def test_a_body_too_long_for_a_cell_goes_on_in_further_columns(tmp_path):
    body = "x" + "😀" * 20_000 + "word " * 8000
    [row] = await csv_rows(tmp_path, replace(ARTICLE, body=body))
    cells = [row["body"], row["body (2)"], row["body (3)"]]
    assert "".join(cells) == body
    assert all(len(cell.encode("utf-16-le")) // 2 <= 32_767 for cell in cells)


async def test_parquet_has_the_same_types_with_any_rows(tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    await write_articles(stream(ARTICLE, Article()), tmp_path / "full.parquet")
    await write_articles(stream(), tmp_path / "empty.parquet")
    table = parquet.read_table(tmp_path / "full.parquet")
    assert table.schema == parquet.read_schema(tmp_path / "empty.parquet")
    assert table.to_pylist()[0] == asdict(ARTICLE) | {
        "fetched": datetime(2024, 5, 10, 2, tzinfo=UTC),
        "published_utc": datetime(2024, 5, 4, 6, 40, tzinfo=UTC),
        "modified_utc": None,
        "extra": [("desk", "City")],
        "labels": [],
    }


@pytest.mark.parametrize("nameless", [True, False])
async def test_a_file_appears_whole_or_not_at_all(tmp_path, monkeypatch, nameless):
    if not nameless:
        monkeypatch.setattr(files, "_nameless_file", lambda folder: None)
    path = tmp_path / "out.jsonl"
    await write_articles(stream(ARTICLE), path)
    before = path.read_bytes()
    with pytest.raises(ZeroDivisionError):
        await write_articles(stream(ARTICLE, ARTICLE, ZeroDivisionError()), path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet.gz", "a.warc", "missing/a.csv"])
async def test_a_bad_name_is_refused(tmp_path, name):
    with pytest.raises(UsageError):
        await write_articles(stream(ARTICLE), tmp_path / name)
    assert not list(tmp_path.iterdir())


async def test_nested_values_in_csv_and_parquet(tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    article = replace(ARTICLE, extra={"desks": ["City", "Sport"]})
    [row] = await csv_rows(tmp_path, article)
    assert (row["tags"], row["rights"]) == ("Ferry; Fares", "noai")
    assert json.loads(row["links"]) == article.links
    assert json.loads(row["extra.desks"]) == ["City", "Sport"]

    await write_articles(stream(article, Article()), tmp_path / "out.parquet")
    full, empty = parquet.read_table(tmp_path / "out.parquet").to_pylist()
    for key in ("links", "images", "tags", "rights"):
        assert (full[key], empty[key]) == (getattr(article, key), getattr(Article(), key))
