import gzip
import json
import subprocess
import sys

from tests.support.programs import story_html


def parse(folder, *arguments, stdin=b""):
    command = [sys.executable, "-m", "newscrawl", "parse", *arguments]
    done = subprocess.run(command, cwd=folder, input=stdin, capture_output=True)
    return done.returncode, list(map(json.loads, done.stdout.splitlines())), done.stderr.decode()


def test_files_gzip_and_stdin_and_a_bad_file_costs_only_itself(tmp_path):
    packed = gzip.compress(story_html(2).encode())
    (tmp_path / "1.html").write_text(story_html(1))
    (tmp_path / "2.gz").write_bytes(packed)
    (tmp_path / "cut.gz").write_bytes(packed[:100])
    files = "1.html", "missing.html", "cut.gz", ".", "2.gz", "-"
    code, articles, errors = parse(tmp_path, *files, stdin=story_html(3).encode())
    assert [article["title"][-6:] for article in articles] == ["part 1", "part 2", "part 3"]
    assert [article["file"] for article in articles] == ["1.html", "2.gz", "-"]
    assert code == 1
    assert "missing.html: No such file" in errors
    assert "cut.gz: " in errors
    assert "3 files could not be parsed" in errors
    assert not (tmp_path / "data").exists()


def test_the_address_chooses_the_site_and_its_template(tmp_path):
    (tmp_path / "page.html").write_text(story_html(1))
    (tmp_path / "mine").mkdir()
    for name in ("courier", "herald"):
        (tmp_path / "mine" / f"{name}.toml").write_text(
            f'start = ["https://{name}.example/"]\n[[template]]\n{name} = {{ css = "b.desk" }}'
        )
    url = "https://herald.example/news/1"
    _, [article], _ = parse(tmp_path, "page.html", "--sites=mine", f"--url={url}?utm_source=x")
    assert (article["url"], article["site"]) == (url, "herald")
    assert article["extra"] == {"herald": "Desk 1"}

    _, [article], _ = parse(tmp_path, "page.html", "--sites=mine/courier.toml")
    assert (article["url"], article["extra"]) == (None, {"courier": "Desk 1"})

    code, _, errors = parse(tmp_path, "page.html", "--sites=mine")
    assert code == 2
    assert "give --url" in errors
