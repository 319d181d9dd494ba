"""Small pages of our own writing, for the tests of a story's metadata."""

import json
from datetime import UTC, datetime

from newscrawl.extraction.document import Document
from newscrawl.extraction.fields.metadata import Metadata, read_metadata

FETCHED = datetime(2024, 5, 4, 12, tzinfo=UTC).timestamp()
HEADLINE = "Ferry fares rise as the harbour is dredged"
CHINESE_HEADLINE = "港口疏浚工程启动 渡轮票价下月上调"
SENTENCES = {
    "en": "The harbour board said that the crossing will cost more from the spring, and that the"
    " money is to pay for a deeper channel.",
    "de": "Die Hafenbehörde teilte mit, dass die Überfahrt ab dem Frühjahr teurer wird und das Geld"
    " für eine tiefere Fahrrinne gedacht ist.",
    "fr": "Le conseil du port a annoncé que la traversée coûtera plus cher au printemps, et que"
    " cet argent est destiné à un chenal plus profond.",
    "es": "La junta del puerto dijo que el cruce costará más en primavera y que el dinero es para"
    " un canal más profundo para los barcos.",
    "ru": "Управление порта сообщило, что с весны переправа подорожает, а вырученные деньги пойдут"
    " на углубление канала.",
    "uk": "Управління порту повідомило, що навесні переправа подорожчає, а кошти підуть на"
    " поглиблення каналу, яке триває.",
    "zh": "港务部门表示，渡轮票价将从春季起上调，增加的收入全部用于加深航道和更新码头设施。",
    "ja": "港湾局によると、フェリーの運賃は春から値上げされ、"
    "増えた収入は航路を深くする工事に使われる。",
    "ko": "항만청은 봄부터 여객선 요금이 오르며"
    " 늘어난 수입은 항로를 깊게 하는 공사에 쓰인다고 밝혔다.",
    "ar": "قالت هيئة الميناء إن أجرة العبارة سترتفع في الربيع،"
    " وإن الأموال ستخصص لتعميق القناة وتجديد الرصيف.",
}


def prose(language: str = "en", paragraphs: int = 4) -> str:
    return f"<p>{SENTENCES[language]}</p>\n" * paragraphs


def story(
    line: str = "",
    *,
    head: str = "",
    above: str = "",
    below: str = "",
    language: str = "en",
    headline: str | None = None,
    title: str | None = None,
) -> str:
    """A page with `line` between its headline and its paragraphs."""
    headline = headline or (CHINESE_HEADLINE if language == "zh" else HEADLINE)
    return (
        f"<html><head><title>{title or headline}</title>{head}</head><body>{above}"
        f"<div><h1>{headline}</h1>{line}<div>{prose(language)}</div></div>{below}</body></html>"
    )


def meta(name: str, content: str) -> str:
    return f'<meta property="{name}" content="{content}">'


def json_ld(**values: object) -> str:
    data = json.dumps({"@type": "NewsArticle"} | values)
    return f'<script type="application/ld+json">{data}</script>'


def metadata(
    html: str,
    url: str | None = None,
    fetched: float | None = None,
    timezone: str | None = None,
    hint: str | None = None,
) -> Metadata:
    return read_metadata(Document(html), url=url, fetched=fetched, timezone=timezone, hint=hint)
