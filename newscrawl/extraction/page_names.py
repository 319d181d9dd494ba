"""Headings that name a kind of page, and so are not headlines.

A whole heading has to match: "About us" is a standing page, "About 300 homes flooded" is news.
"""

import re

from newscrawl.dates.parse import find_dates
from newscrawl.urls import words

_LONGEST_NAME = 70
_LONGEST_DATE = 32
_NAME = r"[\w'’.-]++(?:\ [\w'’.-]++){0,3}"

_STANDING = re.compile(
    rf"""about\ (?:the|this|our)\ {_NAME}|about\ \w+|who\ we\ are|get\ in\ touch|write\ to\ us
    |(?:contact|advertise\ (?:in|with)|subscribe\ to|work\ (?:for|at|with))
        \ (?:us|(?:the|our)\ {_NAME})
    |(?:how|ways|where)\ to\ (?:reach|contact|find|support|pitch|tip|write\ (?:to|for))\ us
    |(?:how\ to\ )?(?:send|submit|pitch|tell)\ (?:us\ )?(?:an?|your)\ (?:\w+\ )?
        (?:tips?|story|stories|news|letters?|photos?|feedback|corrections?|ideas?)
    |(?:got|have)\ a\ (?:news\ )?(?:tip|story)|(?:write|work)\ for\ us|report\ an\ error
    |(?:meet\ )?(?:our|the)\ (?:team|staff|newsroom)
    |our\ (?:story|history|mission|values|standards)|editorial\ (?:policy|standards|code)
    |(?:{_NAME}\ )?(?:privacy\ (?:policy|notice|statement)|cookie\ (?:policy|notice)
        |terms\ (?:of\ (?:use|service|sale)|(?:and|&)\ conditions))
    |how\ we\ (?:use|handle|protect)\ (?:your\ \w+|cookies)|code\ of\ (?:conduct|ethics)
    |datenschutz\w*|allgemeine\ geschäftsbedingungen|wir\ über\ uns|über\ (?:uns|die\ redaktion)
    |à\ propos(?:\ d.{{1,30}})?|qui\ sommes.nous|politique\ de\ (?:confidentialité|cookies)
    |conditions\ (?:générales|d.utilisation).{{0,20}}|(?:nous\ )?contacte[rz](?:.nous)?
    |pol[ií]tica\ de\ (?:privacidade?|cookies)
    |t[eé]rm(?:in)?os\ (?:y\ condiciones|e\ condições|de\ uso)
    |acerca\ de\ {_NAME}|sobre\ (?:n[oó]s|nosotros)|cont[aá]ct[ae]nos|fale\ conosco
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
        |(?:site\ )?(?:under|down\ for)\ (?:maintenance|construction)|just\ a\ moment|no\ results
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
    telling = set(re.findall(r"\w+", name)) - words.GLUE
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
