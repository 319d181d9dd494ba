"""What a server writes in place of a page: a program's diagnostics, or a notice to the reader.

News reports on failures too, so the caller also asks whether the page is dated as a story is.
"""

import re
from collections.abc import Iterable

from newscrawl.extraction.page_names import names_error
from newscrawl.text import width

_LONGEST_READ = 600  # of one paragraph
_MOST_PARAGRAPHS = 60

# Programs write these alike whatever the site's language.
_DIAGNOSTIC = re.compile(
    r"""(?:Fatal|fatal|Parse|Software)\ error:\ (?:Uncaught|Allowed|Maximum|Call|Out\ of|syntax)
    |^\W*(?:PHP\ )?(?:Fatal|Parse|Runtime|Software)\ [Ee]rror(?::|$)
    |\ in\ (?:/|[A-Z]:\\)\S+(?:\ on\ line\ |:)\d|\.(?:php|rb|pl|pm|cgi|asp|cs|cfm)\W{1,3}line\ \d
    |^Stack\ [Tt]race:|^\#\d+\ (?:/|[A-Z]:\\|\{main\}|\[internal)|Traceback\ \(most\ recent
    |File\ "[^"]+",\ line\ \d|\bat\ [\w$.<>]+\ ?\(\S+:\d+(?::\d+)?\)|\.rb:\d+:in\b
    |goroutine\ \d+\ \[
    |^(?:Uncaught\ |Caused\ by:\ )?[\w.\\:]*[a-zA-Z](?:Exception|Error)(?::|$|\ at\ /|\ in\ \w+\#)
    |\b[a-z]+(?:\.\w+){1,8}\.\w+Exception\b|\bSystem(?:\.\w+)*\.\w+Exception\b
    |SQLSTATE\[|\bORA-\d{5}|\b(?:mysqli?|pg|odbc|sqlsrv)_\w+\(\)|error\ in\ your\ SQL\ syntax
    |^WordPress\ database\ error|error\ '800[0-9a-f]{5}'|Server\ Error\ in\ '/|Guru\ Me[dt]i[at]
    |Whitelabel\ Error|^A\ (?:PHP|Database)\ Error|\bE(?:CONNREFUSED|CONNRESET|TIMEDOUT)\b
    |^\{\s*"(?:errors?|message|status|code|detail|success)"\s*:|^upstream\ connect\ error
    |^(?:FATAL|ERROR|panic):\ |^(?i:error)\ \#?\d{3,5}\b
    |\(using\ password:|(?i:too\ many\ connections)$
    |(?i:^(?:could\ not|can.?t|cannot|unable\ to|failed\ to)\ connect\b)
    |(?i:^(?:database|db|mysql|sql)\ (?:connection\ |query\ )?(?:error|failed))""",
    re.VERBOSE,
)
_PHP_WARNING = re.compile(r"[A-Z][\w ]{5,20}: .{1,600} in \S+ on line \d+")
_MACHINE = re.compile(
    r"\b(?:web)?si[tv][eiu]|server|serveur|servidor|serwer|\bpages?\b|p[aá]gina|seite|\bstron[ayę]"
    r"|data ?ban[kc]|databas|bases? de d|banco de dados|baz[ayą] danych|\bsql|mysql|backend"
    r"|\brequest|anfrage|requête|solicitud|\burl\b|\bsidan?\b|webbplats|nettste|stránk|\boldal"
    r"|sunucu|sayfa|veritaban|halaman|\btrang\b|máy chủ|сайт|сервер|страниц|сторінк|баз\w+ дан"
    r"|σελίδα|ιστότοπ|موقع|خادم|صفح|سایت|אתר|שרת|साइट|सर्वर|เว็บ|ระบบ|网站|網站|服务器|伺服器|系统|系統"
    r"|页面|頁面|数据库|資料庫|访问|サイト|サーバ|ページ|データベース|アクセス|システム|사이트|서버|페이지"
    r"|시스템|접속|서비스|^we\b|^our\b|^wir\b|^nous\b|^estamos\b"
)
_TROUBLE = re.compile(
    r"\berr(?:or|eur|o\b)|fehler|\bfout|\bfe[ij]?l\b|błąd|chyba|\bhiba|virhe|\bhata|eroare|\blỗi"
    r"|kesalahan|ошибк|помилк|σφάλμα|خطأ|خطا|שגיאה|त्रुटि|ผิดพลาด|错误|錯誤|出错|异常|エラー|오류"
    r"|maintenance|wartung|mantenimiento|manuten|onderhoud|underhåll|vedli[kg]ehold|konserwac"
    r"|údržb|karbantart|huolto|bakım|pemeliharaan|bảo trì|обслужива|обслугов|технічні|технические"
    r"|συντήρηση|صيانة|תחזוקה|ปรับปรุง|维护|維護|メンテナンス|점검|technical (?:diff|prob|iss)"
    r"|unavailable|not available|offline|\bis down|nicht (?:erreichbar|verfügbar)|indispon[ií]"
    r"|(?:no|non|não) (?:est[aá] |è )?dispon|niet beschikbaar|niedostępn|недоступ|\bbusy\b|overload"
    r"|(?:heavy|high) (?:load|traffic|demand)|too many|überlastet|surcharg|saturad|sobrecarg"
    r"|przeciąż|перегруж|繁忙|忙碌|混み合|混雑|集中して|폭주|timed out|went wrong"
    r"|(?:could not|couldn.t|cannot|can.t|unable to|failed to) (?:be )?(?:conn|load|f[io]u?nd|proc)"
    r"|not found|(?:not|n.t|no longer) exist|(?:has|have|been) (?:re)?moved|permission to access"
    r"|exception|\bfailed|being upgraded|przerwa techniczna|häiriö|\bno server|δεν είναι διαθέσιμ"
)
# The site speaks of itself: "this page", "our engineers", or "The server…" and nobody's server.
_ITSELF = re.compile(
    r"\b(?:this|our|the requested) (?:web ?)?(?:site|page|server|article|story|app|engineers)"
    r"|\b(?:your request|server-side|client-side|backend)\b"
    r"|\b(?:diese|unsere)[rn]? (?:web|seite|server|artikel)"
    r"|\b(?:ce|cette?|notre) (?:site|page|article)"
    r"|\b(?:est[ae]|nuestr[oa]|noss[oa]|quest[oa]) (?:sit[ei]o?|p[aá]gina|art[ií])"
    r"|本站|本网站|当サイト"
    r"|^(?:(?:the|no|der|die|le|la|el|il|o|a|de|η) )?(?:(?:web)?sit[eio]+|server|serveur|servidor"
    r"|database|page|p[aá]gina|seite|artikel|сайт|сервер|страница|σελίδα|الموقع)\b"
    r"|(?:database|datenbank|base de d\w+|баз\w+ данных|数据库|データベース)"
    r".{0,12}(?:connec|verbind|连接|接続)"
    r"|(?:conexi|connexi|соединени).{0,16}(?:base de d|баз\w+ данных)"
)
_APOLOGY = re.compile(
    r"^(?:we(?:.re| are)? )?(?:sorry|apologi[sz]e)\b|^(?:wh)?oops\b|thank you for your patience"
    r"|^(?:an |there (?:was|has been) an? )(?:\w+ )?error (?:(?:has )?occurred|on this|\()"
    r"|ein fehler aufgetreten|bitten um (?:ihr )?(?:verständnis|entschuldigung)|disculpe las"
    r"|veuillez nous excuser|une erreur (?:est survenue|s.est produite)|pedimos desculpa"
    r"|ci scusiamo|приносим (?:свои )?извинения|^przepraszamy|pahoittelemme|özür dileriz|mohon maaf"
    r"|敬请谅解|敬請見諒|ご迷惑をおかけ|불편을 드려"
)
# A request to the reader, which a report would put in the third person.
_COME_BACK = re.compile(
    r"(?:^|please,? |, )(?:try (?:it )?again|retry|check back|reload|refresh)\b|please come back"
    r"|\b(?:be right back|back (?:online )?(?:soon|shortly))\W*$"
    r"|versuche(?:n sie)? es .{0,30}(?:erneut|noch|wieder)|(?:veuillez|merci de) réessayer"
    r"|réessayez"
    r"|int[eé]nt[ae](?:lo)? (?:de nuevo|nuevamente|más tarde)|vuelv[ae] a intentar|tente novamente"
    r"|\briprova(?:re|te)? (?:più|tra)|probeer het .{0,24}(?:opnieuw|nog)|försök igen|prøv igj?en"
    r"|spróbuj ponownie|zkuste to|próbál\w+ (?:meg )?újra|yritä .{0,12}uudelleen|tekrar deneyin"
    r"|silakan coba|vui lòng thử lại|(?:попробуйте|повторите|зайдите|спробуйте) .{0,30}п[оі]з"
    r"|δοκιμάστε ξανά|المحاولة (?:لاحق|مرة)|حاول مرة|נסה שוב|נסו שוב|โปรดลอง|กรุณาลอง"
    r"|[请請]稍[后後候]|(?:しばらく|時間を).{0,24}(?:お試し|アクセスして)"
    r"|잠시 후.{0,12}(?:시도|이용|접속)"
)
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")


def is_diagnostic(text: str) -> bool:
    """Whether a text is a program's report of its own failure, such as a stack trace."""
    return bool(_DIAGNOSTIC.search(text, 0, _LONGEST_READ))


def is_php_warning(text: str) -> bool:
    """PHP prints these wherever it happens to be in a page, and goes on."""
    return text[-1:].isdigit() and bool(_PHP_WARNING.fullmatch(text))


def is_error_message(paragraphs: Iterable[str]) -> bool:
    """Whether most of a text is something that no report says in its own voice."""
    balance = 0
    for text in list(paragraphs)[:_MOST_PARAGRAPHS]:
        if is_diagnostic(text):
            balance += width(text)
            continue
        sentences = _sentences(text)
        notices = list(map(_is_notice, sentences))
        for sentence, is_notice in zip(sentences, notices, strict=True):
            is_part = is_notice or (any(notices) and tells_of_failure(sentence))
            balance += width(sentence) if is_part else -width(sentence)
    return balance > 0


def has_notice(text: str) -> bool:
    """Whether any sentence is the site's own word to the reader that something is wrong."""
    return is_diagnostic(text) or any(map(_is_notice, _sentences(text)))


def _is_notice(sentence: str) -> bool:
    if names_error(sentence) or _COME_BACK.search(sentence) or _APOLOGY.search(sentence):
        return True
    return bool(_ITSELF.search(sentence) and _TROUBLE.search(sentence))


def _sentences(text: str) -> list[str]:
    return [
        sentence for sentence in _SENTENCE_BREAK.split(text[:_LONGEST_READ].lower()) if sentence
    ]


def tells_of_failure(text: str) -> bool:
    """Whether a text says that a site, a page or a server is in trouble, as a story also may."""
    sentences = _sentences(text)
    if not any(map(_TROUBLE.search, sentences)):
        return False
    return any(_MACHINE.search(sentence) or _is_notice(sentence) for sentence in sentences)


def is_unrelated(text: str) -> bool:
    """Whether several sentences say nothing of sites, servers or trouble."""
    sentences = _sentences(text)
    return len(sentences) > 1 and not any(
        _MACHINE.search(one) or _TROUBLE.search(one) or _is_notice(one) for one in sentences
    )
