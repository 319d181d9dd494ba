"""What a publishing system's own markup calls a page, on every site that runs it."""

import re
from collections.abc import Iterable
from enum import Enum, auto

from newscrawl.dates.parse import find_dates
from newscrawl.text import width
from newscrawl.urls import words


class Declared(Enum):
    POST = auto()
    STATIC = auto()
    LISTING = auto()
    APPENDAGE = auto()  # a post's attachment, or a page of its comments
    ERROR = auto()


# Classes or the id of <body>, from WordPress, Drupal, Ghost and Joomla. The first that fits counts.
_BODY_NAMES = {
    Declared.ERROR: "error404, error-page, maintenance-page",
    Declared.APPENDAGE: "single-attachment, attachment attachmentid-",
    Declared.POST: "single-post, post-template, page-node-type-article, node-type-article",
    Declared.LISTING: "archive category-, archive tag-, archive author-, archive date"
    ", archive term-, archive post-type-archive, home blog, blog paged, search search-results"
    ", search search-no-results, path-taxonomy, page-taxonomy-term, home-template, tag-template"
    ", author-template, com_content view-category, com_content view-featured",
    Declared.STATIC: "page page-id-, page-node-type-page, node-type-page, page-template"
    ", single-product",
}
_RULES = [
    (declared, frozenset(names.split()))
    for declared, choices in _BODY_NAMES.items()
    for names in choices.split(",")
]
_ID_IN_CLASS = re.compile(r"(?<=-)\d+\b")
_COMMENT_PAGE = re.compile(r"/comment-page-\d+/?(?:$|\?)|[?&](?:cpage|replytocom)=\d")
PASSWORD_FORM = "post-password-form"


def declared_type(body_names: str, url: str | None) -> Declared | None:
    if url and _COMMENT_PAGE.search(url):
        return Declared.APPENDAGE
    names = set(_ID_IN_CLASS.sub("", body_names[:2000].lower()).split())
    return next((declared for declared, wanted in _RULES if wanted <= names), None)


# Headings that name a kind of page, and so are not headlines.
#
# A whole heading has to match: "About us" is a standing page, "About 300 homes flooded" is news.


_LONGEST_NAME = 70
_LONGEST_DATE = 32
_FEW_WORDS = r"[\w'’.-]++(?:\ [\w'’.-]++){0,3}"

_STANDING = re.compile(
    rf"""about\ (?:the|this|our)\ {_FEW_WORDS}|about\ \w+|who\ we\ are|get\ in\ touch|write\ to\ us
    |(?:contact|advertise\ (?:in|with)|subscribe\ to|work\ (?:for|at|with))
        \ (?:us|(?:the|our)\ {_FEW_WORDS})
    |(?:how|ways|where)\ to\ (?:reach|contact|find|support|pitch|tip|write\ (?:to|for))\ us
    |(?:how\ to\ )?(?:send|submit|pitch|tell)\ (?:us\ )?(?:an?|your)\ (?:\w+\ )?
        (?:tips?|story|stories|news|letters?|photos?|feedback|corrections?|ideas?)
    |(?:got|have)\ a\ (?:news\ )?(?:tip|story)|(?:write|work)\ for\ us|report\ an\ error
    |(?:meet\ )?(?:our|the)\ (?:team|staff|newsroom)
    |our\ (?:story|history|mission|values|standards)|editorial\ (?:policy|standards|code)
    |(?:{_FEW_WORDS}\ )?(?:privacy\ (?:policy|notice|statement)|cookie\ (?:policy|notice)
        |terms\ (?:of\ (?:use|service|sale)|(?:and|&)\ conditions))
    |how\ we\ (?:use|handle|protect)\ (?:your\ \w+|cookies)|code\ of\ (?:conduct|ethics)
    |datenschutz\w*|allgemeine\ geschäftsbedingungen|wir\ über\ uns|über\ (?:uns|die\ redaktion)
    |à\ propos(?:\ d.{{1,30}})?|qui\ sommes.nous|politique\ de\ (?:confidentialité|cookies)
    |conditions\ (?:générales|d.utilisation).{{0,20}}|(?:nous\ )?contacte[rz](?:.nous)?
    |pol[ií]tica\ de\ (?:privacidade?|cookies)
    |t[eé]rm(?:in)?os\ (?:y\ condiciones|e\ condições|de\ uso)
    |acerca\ de\ {_FEW_WORDS}|sobre\ (?:n[oó]s|nosotros)|cont[aá]ct[ae]nos|fale\ conosco
    |informativa\ (?:sulla\ )?privacy|termini\ e\ condizioni|over\ ons|om\ oss?|o\ nas
    |polityka\ prywatności|hakkımızda|i̇?letişim|gizlilik\ politikası|künye|kebijakan\ privasi
    |о\ (?:нас|редакции|проекте|газете|сайте|компании|издании)|про\ нас|контакт[ыи]
    |политика\ (?:конфиденциальности|обработки.{{0,30}})|пользовательское\ соглашение
    |(?:условия|правила)\ использования.{{0,20}}|سیاست\ حریم\ خصوصی|سياسة\ الخصوصية|عن\ الموقع
    |شروط\ الاستخدام|الشروط\ والأحكام|אודות|צור\ קשר|מדיניות\ פרטיות|תנאי\ שימוש
    |हमारे\ बारे\ में|संपर्क(?:\ करें)?|गोपनीयता\ नीति|giới\ thiệu|liên\ hệ|เกี่ยวกับเรา|ติดต่อเรา
    |σχετικά\ με\ εμάς|επικοινωνία|πολιτική\ απορρήτου|όροι\ χρήσης
    |联系方式|聯絡方式|(?:服务|服務|使用)(?:条款|條款)|隱私權.{{2,4}}
    |(?:本[站网报]|网站|报社)(?:简介|介绍)|个人信息保护.{{2}}
    |個人情報.{{0,8}}|私たちについて|(?:회사|신문사)\ ?소개|개인정보.{{0,8}}|문의하기""",
    re.VERBOSE,
)
_LISTING = re.compile(
    r"""(?:tags?|topics?|category|section|author|archives?|schlagwort|kategorie|thema|rubrique
        |catégorie|etiqueta|categoría|тег|метка|рубрика|标签|標籤|分类|タグ|태그)\ ?[:：].*
    |(?:\w+\ )?(?:posts|stories|articles|news)\ (?:tagged|filed\ under|by|about|from|for)\ .{1,30}
    |(?:\d+\ )?(?:search\ )?results?\ for\ .*|search(?:\ results\b.*|:.*)?|you\ searched\ for.*
    |suchergebnis.*|suche|résultats\ (?:de\ (?:la\ )?recherche|pour).*|recherche
    |resultados\ d[ea]\ (?:la\ )?(?:búsqueda|busca|pesquisa).*|результаты\ поиска.*|поиск
    |.*(?:搜索结果|搜尋結果|検索結果|검색\ ?결과).*|(?:\w+\ )?(?:archives?|archiv|archivo|calendar)
    |(?:archives?|calendar|events)\ (?:for|of)\ .{1,24}|.*[-–—|,:(]\ ?page\ \d+(?:\ of\ \d+)?\)?
    |(?:latest|top|all|breaking|more|today.s)\ (?:news|stories|headlines|articles|posts)
    |home(?:\ ?page)?|front\ page|startseite|accueil|inicio|portada|главная|首页|首頁|.{0,6}频道
    |\d{4}(?:[-/]\d\d?|年\d\d?月)""",
    re.VERBOSE,
)
_ERROR = re.compile(
    r"""(?:(?:oops|sorry|error|fehler|erreur|ошибка|http)\W*)*(?:[45]\d\d\W*)?(?:
        |error(?:\ response)?|(?:page|article|story|file|content)?\ ?not\ (?:found|available)
        |nothing\ (?:was\ )?found
        |(?:th\w+\ )?(?:page|article|story)\b.{0,30}(?:not|n.t|no\ longer)
            \ .{0,9}(?:found|exists?|available)
        |we\ c\w+(?:n.t|\ not)\ find\ .*|something\ went\ wrong|an\ error\ (?:has\ )?occurred
        |forbidden|access\ denied|unauthori[sz]ed|(?:internal\ )?server\ error
        |bad\ (?:gateway|request)
        |service\ (?:temporarily\ )?unavailable|gateway\ time-?out|too\ many\ requests|gone
        |(?:site\ )?(?:under|down\ for)\ (?:maintenance|construction)|just\ a\ when|no\ results
        |(?:seite\ )?nicht\ gefunden|page\ (?:introuvable|non\ trouvée)|pagina\ non\ trovata
        |página\ n(?:o|ão)\ encontrada|страница\ не\ найдена|الصفحة\ غير\ موجودة|sayfa\ bulunamadı
        |.{0,8}(?:页面|頁面|网页|文章|内容).{0,4}(?:不存在|未找到|找不到了?|已删除)|找不到.{0,4}[页頁]面
        |出错[了啦]|.{0,4}ページ[がは]見つかりません.{0,3}|페이지를\ 찾을\ 수\ 없습니다
    )(?:\W*(?:error\ )?[45]\d\d)?\W*""",
    re.VERBOSE,
)


def names_standing_page(title: str, outlet: str) -> bool:
    """About, contact, privacy, terms and the like."""
    name = title.lower().strip(" .!?:")
    if not name or len(name) > _LONGEST_NAME:
        return False
    if outlet and name != outlet.lower():
        name = name.replace(outlet.lower(), "").strip(" -–—|:·") or name
    telling = set(re.findall(r"\w+", name)) - words.CONNECTING
    if telling and telling <= words.SERVICE and not telling <= words.SERVICE_OR_SECTION:
        return True
    short = len(name) < 26 and not name.endswith(("声明", "协议"))  # statements and pacts are news
    return bool(_STANDING.fullmatch(name) or (short and words.SERVICE_ANCHOR.fullmatch(name)))


def names_listing(title: str) -> bool:
    """A tag, a search, an archive, or a calendar's day."""
    if len(title) > 2 * _LONGEST_NAME:
        return False
    if _LISTING.fullmatch(title.lower()):
        return True
    if len(title) > _LONGEST_DATE:
        return False
    # A month's name and a year become a date once they have a day.
    dated = next(find_dates(title), None) or next(find_dates(f"1 {title}"), None)
    return dated is not None and len(title) - (dated.end - dated.start) < 3


def names_error(title: str) -> bool:
    return 0 < len(title) <= _LONGEST_NAME and bool(_ERROR.fullmatch(title.lower()))


# What a server writes in place of a page: a program's diagnostics, or a notice to the reader.
#
# News reports on failures too, so the caller also asks whether the page is dated as a story is.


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
    texts = list(paragraphs)[:_MOST_PARAGRAPHS]
    balance, unread = 0, sum(map(width, texts))
    for text in texts:
        if balance + unread <= 0:
            return False
        unread -= width(text)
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
