"""A list's other columns, and which rows of one host make one site."""

import pytest

from newscrawl.errors import UsageError
from newscrawl.records import Kind, Link
from newscrawl.sites.load import load_sites
from newscrawl.sites.site import Site
from tests.support.pools import Rig, listing


def load(folder, *lines):
    (folder / "list.csv").write_text("\n".join(lines))
    return load_sites(folder)


def test_other_columns_become_labels_unless_secret(tmp_path):
    [site], problems, _ = load(
        tmp_path,
        "name,url,Media Type,Jurisdiction,client,client,API key,every",
        "Post,a.example,Daily,NA,Birch,Cedar,s3cret,1h",
        "Post,a.example,daily,,Acme,,s3cret,15m",
        "Post,a.example,,,,,,15",
    )
    labels = {"media_type": "Daily", "jurisdiction": "NA", "client": "Acme; Birch; Cedar"}
    assert (site.labels, site.every) == (labels, "15m")
    assert ["looks secret" in problems[0], "line 4: every" in problems[1]] == [True, True]


def test_a_site_file_has_labels_and_takes_those_of_its_row(tmp_path):
    file = tmp_path / "post.toml"
    file.write_text('start = "a.example"\nlabels = { tier = 1, client = ["Birch", "Cedar"] }')
    [site] = load(tmp_path, "url,client", "a.example,Acme").sites
    assert site.labels == {"tier": "1", "client": "Acme; Birch; Cedar"}
    file.write_text('start = "a.example"\nlabels.password = "x"')
    with pytest.raises(UsageError, match="labels: 'password' looks like a secret"):
        load_sites(file)


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        (",a.example/news, ,a.example/sport,", "a.example/news a.example/sport"),
        ("N,a.example/news, S,a.example/sport/rss.xml,", "N S"),
        (",a.example,x ,a.example/sport,y", "a.example a.example/sport"),
        ("P,a.example/news, P,a.example/sport,", "P"),
        ("P,a.example,x P,a.example/rss/world.xml,y", "P"),
        (",a.example, ,a.example/world/, ,a.example/feed,", "a.example"),
        (",a.example/rss/world.xml, ,a.example/rss/sport.xml,", "a.example"),
    ],
)
def test_rows_on_one_host(tmp_path, rows, names):
    for order in (rows.split(), rows.split()[::-1]):
        sites = load(tmp_path, "name,url,client", *order).sites
        assert sorted(site.name for site in sites) == names.split()


def test_a_section_leaves_its_neighbours_stories_even_if_harvested_alone(tmp_path):
    starts = [f"https://a.example/{name}" for name in ("news", "sport")]
    stories = [f"{start}/a-long-story" for start in (*starts, "https://a.example/2024")]
    rig = Rig(tmp_path)
    rig.web = dict.fromkeys(starts, listing(*(Link(url, Kind.ARTICLE) for url in stories)))
    for own, other in (0, 1), (1, 0):
        rig.open([Site(str(own), (starts[own],), neighbours=(starts[other], "https://a.example/"))])
        rig.run()
        asked = {request.url for _, request in rig.log if request.kind is Kind.ARTICLE}
        assert asked == ({stories[1]} if own else {stories[0], stories[2]})
    rig.frontier.close()
