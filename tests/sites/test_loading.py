import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newscrawl.errors import UsageError
from newscrawl.settings import Rule
from newscrawl.sites.load import Loaded, load_sites
from newscrawl.sites.site import Site, Template
from newscrawl.sites.toml_file import site_as_toml

SHIPPED = Path(__file__).parents[2] / "sites"
START = 'start = "https://a.example/"\n'
BOTH = ["https://a.example/", "https://b.example/"]


def load(path: Path, text: str, encoding: str = "utf-8") -> Loaded:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return load_sites(path)


def starts(loaded: Loaded) -> list[str]:
    return [url for site in loaded.sites for url in site.start]


def test_a_site_file_is_cleaned_and_can_be_written_again(tmp_path: Path) -> None:
    text = """
        start = ["https://News.a.example/?utm_source=x"]
        domains = ["*.a.example"]
        channels = ["https://news.a.example/世界/", "finance.a.example"]
        exclude = '/live/\\d+'
        since = 2024-05-01
        timezone = "asia/shanghai"
        [[template]]
        channel = "/world/"
        "责任 编辑" = { regex = '编辑：(\\S+)' }
    """
    (site,) = load(tmp_path / "portal.toml", text.replace("\n", "\r\n"), "utf-16").sites
    assert site == Site(
        "portal",
        ("https://news.a.example/",),
        domains=("a.example",),
        channels=("news.a.example/%E4%B8%96%E7%95%8C/", "finance.a.example/"),
        exclude=(r"/live/\d+",),
        since="2024-05-01",
        timezone="Asia/Shanghai",
        templates=(Template("/world/", {"责任 编辑": Rule(regex=r"编辑：(\S+)")}),),
    )
    assert load(tmp_path / "again.toml", site_as_toml(site)).sites == [site]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "start is missing"),
        ('start = ["ftp://a.example"]', "start: 'ftp://a.example' is not"),
        (START + "chanels = []", "chanels; did you mean channels"),
        (START + "priority = 11", "priority"),
        (START + 'since = "lately"', "since: 'lately'"),
        (START + 'exclude = ["("]', "exclude: '('"),
        (START + 'timezone = "Asia/Shanghi"', "did you mean Asia/Shanghai"),
        (START + 'proxy = "me:secret@host"', "proxy: expected http://"),
        (START + 'headers = { X = "secret\\nY: 1" }', "headers: the value of 'X'"),
        (START + '[[template]]\nbody = { css = "div[" }', "template 1: body: 'div['"),
        (START + '[[template]]\nbody = { xpath = "nope(1)" }', "not a valid XPath"),
        (START + '[[template]]\nbody = { xpth = "//p" }', "did you mean xpath"),
        (START + '[[template]]\nbody = { css = "p", regex = "p" }', "exactly one"),
        (START + '[[template]]\nchanel = "/a/"', "did you mean channel"),
        (START + "[[template]]\npriority = 3", "must stand above"),
    ],
)
def test_an_error_names_file_and_key(tmp_path: Path, text: str, words: str) -> None:
    with pytest.raises(UsageError, match=r"bad\.toml") as raised:
        load(tmp_path / "bad.toml", text)
    assert words in str(raised.value)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    "text",
    [
        "# mine\n\na.example  # daily\nhttps://b.example\na.example\n",
        "My papers\nThe A https://a.example/\n- b.example\n",
        "a.example, b.example",
        "A,a.example\nB,b.example",
        "sep=;\nPapers, 2024;;\n\nWer;Wo;Twitter\nA;a.example;https://twitter.com/a\n"
        "B;b.example;https://twitter.com/b\n;;\n",
        'name\turl\n"A\nand more"\ta.example\n"B\tb.example\n',
        "name,url,priority\nA, The,a.example,3\nb.example\n",
        "| name | url |\n|---|---|\n| A | a.example |\n| B | [B](https://b.example/) |",
        json.dumps(["a.example", {"url": "b.example"}]),
        json.dumps(
            {"version": 2, "sites": [{"wo": "a.example", "n": 1}, {"wo": "b.example", "n": 2}]}
        ),
        json.dumps(
            {"a": {"home": "a.example"}, "c": {"redirect": "a"}, "b": {"home": "b.example"}}
        ),
        json.dumps({"A": "a.example", "B": "b.example"}),
        json.dumps({"north": ["a.example"], "south": ["b.example"]}),
        '{"start": ["a.example"]}\n{"start": ["b.example"]}',
        '<opml><outline text="Q & "A""><outline text="a > b" xmlUrl="https://a.example/"/>'
        "<!-- <outline xmlUrl='c.example'/> --><outline xmlUrl='b.example'></opml>",
    ],
)
def test_lists_as_people_keep_them(tmp_path: Path, text: str) -> None:
    loaded = load(tmp_path / "list.txt", text)
    assert (starts(loaded), loaded.problems) == (BOTH, [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_columns_set_name_timezone_priority_and_channels(tmp_path: Path, encoding: str) -> None:
    text = "新闻网站名单\r\n优先级,网址,名称,时区,频道\r\n"
    text += "8.0,a.example,示例新闻网,Asia/Shanghai,/a/; /b/\r\n"
    (site,) = load(tmp_path / "list.csv", text, encoding).sites
    assert (site.name, site.priority, site.timezone) == ("示例新闻网", 8, "Asia/Shanghai")
    assert (site.channels, site.bare) == (("/a/", "/b/"), ("https://a.example/",))


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("朝日新聞", "shift_jis"),
        ("聯合報", "big5"),
        ("조선일보", "euc-kr"),
        ("Известия", "cp1251"),
        ("Le Télégramme", "cp1252"),
    ],
)
def test_a_list_in_a_legacy_encoding(tmp_path: Path, name: str, encoding: str) -> None:
    (site,) = load(tmp_path / "list.csv", f"name,url\n{name},a.example\n", encoding).sites
    assert site.name == name


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_workbook_is_read_sheet_by_sheet(suffix: str) -> None:
    path = Path(__file__).parent / "workbooks" / f"sites.{suffix}"
    loaded = load_sites(None, [str(path)])
    assert starts(loaded) == BOTH
    assert [(site.name, site.priority, site.timezone) for site in loaded.sites] == [
        ("朝日新聞", 8, "Asia/Tokyo"),
        ("1843", 5, None),
    ]
    assert loaded.problems == [
        f"{path}, sheet Notes: no address",
        f"{path}, sheet Papers, row 6: 'http:// x.example' is not a web address",
    ]


@pytest.mark.parametrize(
    ("name", "encoding", "advice"),
    [("list.xlsx", "utf-8", "as a workbook"), ("list.csv", "utf-16-le", "save it as UTF-8")],
)
def test_a_file_that_is_not_what_its_name_says(
    tmp_path: Path, name: str, encoding: str, advice: str
) -> None:
    with pytest.raises(UsageError, match=advice):
        load(tmp_path / name, "a.example", encoding)


def test_a_bad_row_is_named_and_costs_only_itself(tmp_path: Path) -> None:
    rows = ["name,url,priority", "A,a.example,high", "X,http:// x.example,", "Y,,", "B,b.example,"]
    loaded = load(tmp_path / "list.csv", "\n".join(rows))
    assert starts(loaded) == BOTH
    assert [problem.partition("list.csv, ")[2][:24] for problem in loaded.problems] == [
        "line 2: priority: 'high'",
        "line 3: 'http:// x.examp",
        "line 4: no address",
    ]


def test_names_are_unique_whatever_the_order(tmp_path: Path) -> None:
    rows = [
        "Post,a.example/world.rss,",
        "Post,www.a.example/sport.rss,",
        "Post,b.example,",
        ",b.example:8080,",
        ",papers.example/ayr/,/ayr/",
        ",papers.example/ely/,/ely/",
        ",feeds.feedburner.com/one,",
        ",feeds.feedburner.com/two,",
    ]
    for order in (rows, rows[::-1]):
        sites = load(tmp_path / "list.csv", "\n".join(["name,url,channels", *order])).sites
        assert {site.name: len(site.start) for site in sites} == {
            "Post (a.example)": 2,
            "Post (b.example)": 1,
            "b.example:8080": 1,
            "papers.example/ayr/": 1,
            "papers.example/ely/": 1,
            "feeds.feedburner.com/one": 1,
            "feeds.feedburner.com/two": 1,
        }


def test_arguments_and_the_default_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    def names(*arguments: str, path: Path | None = None) -> list[str]:
        return [site.name for site in load_sites(path, arguments).sites]

    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=r"no sites.*--sites"):
        names()
    load(Path("sites/courier.toml"), START)
    load(Path("sites/more/list.txt"), "a.example\nb.example")
    load(Path("sites/catalogue/north.csv"), "name,url\nGazette,c.example")
    assert names() == ["courier", "b.example"]
    assert names("http://127.0.0.1:8001/x", "localhost:8002") == [
        "127.0.0.1:8001",
        "localhost:8002",
    ]
    assert names("courier", "Gazette") == ["courier", "Gazette"]
    assert names("d.example", path=Path("sites/catalogue")) == ["Gazette", "d.example"]
    with pytest.raises(UsageError, match="did you mean courier"):
        names("curier")
    load(Path("sites/more/courier.toml"), START)
    with pytest.raises(UsageError, match="is called courier too"):
        names()


def test_credentials_of_a_start_url_become_a_header() -> None:
    (site,) = load_sites(None, ["https://me:pass@a.example/"]).sites
    assert (site.start, site.headers) == ((BOTH[0],), {"Authorization": "Basic bWU6cGFzcw=="})


def test_the_shipped_sites_load_only_when_named() -> None:
    catalogue, examples = load_sites(SHIPPED / "catalogue"), load_sites(SHIPPED / "examples")
    assert len(catalogue.sites) > 190
    assert all(site.timezone for site in catalogue.sites)
    assert catalogue.problems == examples.problems == []
    unnamed = load_sites(SHIPPED, required=False).sites
    assert not any(site in unnamed for site in catalogue.sites + examples.sites)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(
        st.sampled_from([*',;\t\n"[]{}:# ', "a.example", "http://", "url", "name", "<outline "])
        | st.text(max_size=3)
    )
)
def test_any_list_gives_sites_or_a_message(
    tmp_path_factory: pytest.TempPathFactory, pieces: list[str]
) -> None:
    try:
        sites = load(tmp_path_factory.getbasetemp() / "any.txt", "".join(pieces)).sites
    except UsageError as error:
        assert "any.txt" in str(error)
    else:
        assert all(site.name and site.start for site in sites)


def test_a_written_site_file_holds_no_secret(tmp_path: Path) -> None:
    plain = Site("a", ("https://a.example/",))
    secrets = {"headers": {"X-Key": "s3cret"}, "cookies": {"id": "s3cret"}}
    text = site_as_toml(Site("a", plain.start, proxy="http://me:s3cret@proxy:8080", **secrets))
    assert "X-Key" in text
    assert "s3cret" not in text
    assert load(tmp_path / "a.toml", text).sites == [plain]
