"""The words, in the major languages, by which addresses and anchors give themselves away."""

import re


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TOPICS = words("""
    topic topics tema temas temat thema themen theme themes sujet sujets argomenti argomento
    onderwerp assunto assuntos konu
""")

# Path segments that are followed by the name of one list among thousands.
TAGS = TOPICS | words("""
    tag tags tagged tagi tagy tagg etiqueta etiquetas etiket etiketler etichetta etichette stitky
    schlagwort schlagworte schlagwoerter stichwort mot-cle mots-cles mot-clef keyword keywords
    label labels hashtag cimke oznaka metka tegi tudo-sobre all-about
    author authors autor autores autoren autorin auteur auteurs autore autori avtor yazar yazarlar
    by byline contributor contributors writer writers journalist journalists reporter reporters
    columnist columnists penulis profile profiles user users 标签 タグ
""")
ENDLESS = TAGS | words("""
    search searches suche suchen recherche buscar busca buscador busqueda cerca ricerca zoeken
    szukaj arama poisk sok sousuo pesquisa calendar calendars calendario calendrier kalender
    kalendarz kalendar cal rili filter filters facet 搜索
""")

# Path segments that are followed by the name of a section.
SECTIONS = words("""
    category categories categoria categorias categorie kategorie kategorien kategori kategoria
    kategoriya cat section sections seccion secciones secao sezione rubrique rubriques rubrik rubric
    rubrics rubrika ressort channel channels list lists column columns lanmu fenlei pindao series
    collection collections dossier dossiers zhuanti region regions edition editions page pages
    cate class sekce rubrica rubriche issue issues
""")

# Path segments that are followed by one story.
STORIES = words("""
    a p s n article articles artikel articulo articulos articolo artigo artykul art story stories
    post posts entry item detail details content view read show node archives noticia nota notizia
    haber berita clanek clanak cikk statya bericht meldung beitrag doc press-release xinwen
""")

# Segments that hold stories on one site and sections on another.
NEWS = words("""
    news blog blogs noticias notizie nachrichten actualites actualite nieuws nyheter novosti
    haberler wiadomosci aktuelles aktualnosci vijesti hirek stiri uutiset
""")

# Segments above pages that have ids and slugs as stories do.
NOT_NEWS = words("""
    product products produkt produkte produit produits producto productos prodotti sales offer
    offers angebote dp goods mall shop store services solutions expertise courses course kurse
    experiences tickets forums threads thread bbs comments reply status subject book play playlist
    redirect click apply join wiki documentation
""")

# A segment that is made of these alone, with GLUE between them, is no story and lists none.
SERVICE = words("""
    about aboutus contact contactus contacts privacy privacypolicy terms tos conditions cookie
    cookies legal imprint disclaimer copyright accessibility faq faqs help support feedback careers
    advertise advertising advertisers mediakit masthead guidelines newsletter newsletters subscribe
    subscription subscriptions unsubscribe donate membership login logout signin signout signup sign
    log register registration account myaccount password auth oauth sso cart basket checkout shop
    store coupons classifieds pricing preferences settings sitemap licensing permissions reprints
    agreement epaper admin consent gdpr dmca team staff jobs apps app who
    impressum datenschutz datenschutzerklaerung datenschutzerklarung datenschutzhinweise agb kontakt
    nutzungsbedingungen ueber uber anmelden anmeldung registrieren abo abos abonnement abonnieren
    mediadaten werbung karriere hilfe passwort warenkorb gutscheine barrierefreiheit spenden
    mentions legales cgu cgv confidentialite propos sommes connexion inscription abonnements
    abonner publicite contacter compte aide boutique
    contacto contactenos contactanos contato privacidad privacidade aviso terminos termos
    condiciones quienes quem somos nosotros acerca suscripcion suscripciones suscribete assine
    publicidad anuncie registro cadastro clasificados classificados tienda
    contatti siamo abbonamenti abbonati pubblicita colofon adverteren voorwaarden privacybeleid
    prywatnosci regulamin reklama kontakty iletisim kunye hakkimizda gizlilik tentang kontak redaksi
    gywm lxwm guanyu lianxi banquan zhaopin
""")
GLUE = words("""
    us our my your the and of to with for in up out on we are policy policies use service services
    notice statement center centre page form user forgot reset lost new create manage info
    information now me corrections editorial community ethics work media kit do not sell wp e
    uns und de du la le les y a qui nous mon politique politica polityka chi kami sobre uso
""")
SERVICE_NAMES = words("""
    o-nas over-ons om-oss om-os e-paper media-kit work-for-us work-with-us editorial-policy
    corrections-policy ethics-policy do-not-sell cdn-cgi wp-json xmlrpc
""")
# Words that sections are named with too, so that they alone are no reason to stay away.
SERVICE_OR_SECTION = words("""
    team staff jobs apps app who legal advertising careers karriere uber ueber sign log store
    conditions agreement support newsletter newsletters werbung publicidad publicite
""")
SERVICE_ALONE = (SERVICE - SERVICE_OR_SECTION) | SERVICE_NAMES
SERVICE_OR_GLUE = SERVICE | GLUE
SERVICE_HOSTS = words("""
    account accounts login auth sso passport reg id profile subscribe subscription abo shop
    store mall help support careers advertise advertising ads policies mail msg
    gutscheine coupons epaper pay
""")

LISTED = ENDLESS | (SECTIONS - {"page", "pages"})
EDITORIAL = (
    LISTED
    | NEWS
    | words("""
    article articles story stories post posts opinion politics business tech technology world
""")
)
AGAINST = ENDLESS | SECTIONS | NOT_NEWS

# The form with which a reader sends a story on. It repeats the story's headline and lead.
PASS_ON = (
    r"(?:send|e-?mail|recommend|forward)[ ](?:(?:this[ ])?(?:article|story|page)|this"
    r"|(?:\w+[ ]){0,2}to[ ]a[ ]friend)|tell[ ]a[ ]friend|artikel[ ](?:versenden|empfehlen)"
    r"|envoyer[ ]à[ ]un[ ]ami|enviar[ ](?:a|para)[ ]u[nm][ ]amigo|invia[ ]a[ ]un[ ]amico"
    r"|отправить[ ]другу|推荐给(?:朋友|好友)"
)

SERVICE_ANCHOR = re.compile(
    PASS_ON
    + "|"
    + r"""about(?:\ us)?|contact(?:\ us)?|privacy(?:\ policy|\ notice)|terms\b.{0,20}
    |cookie\ (?:policy|settings)
    |(?:log|sign)[ -]?(?:in|out|up)|register|subscribe|my\ account|advertise\b.{0,10}|e-?paper
    |impressum|datenschutz\w+|kontakt|agb|über\ uns|anmelden|mentions\ légales|à\ propos
    |qui\ sommes-nous.{0,2}|contact[oa]r?|contato|aviso\ legal|quiénes\ somos|iniciar\ sesión
    |chi\ siamo|contatti|о\ нас|контакты|реклама|войти|من\ نحن|اتصل\ بنا|تماس\ با\ ما|درباره\ ما
    |关于.{2,4}|關於.{2,4}|联系(?:我们|方式)
    |聯絡我們|版权.{2}|.{2}声明|隐私.{2,4}|隱私.{2,4}|广告.{2}
    |登录|登入|注册|註冊|退出|招聘.{0,2}|网站地图|意见反馈
    |.{2}协议|会社概要|お問い?合わ?せ|利用規約
    |プライバシー.{0,5}|ログイン|로그인|회사소개|이용약관|개인정보.{0,6}""",
    re.VERBOSE,
)

# Anchors that lead to a story without naming it.
READ_ON = re.compile(
    r"""read\b.{0,20}|continue.{0,10}|full\ (?:story|article)|details?|(?:no|\d+)\ comments?
    |weiterlesen|mehr\ lesen|lire\b.{0,12}|leer\ m[aá]s|leia\ mais|leggi\b.{0,10}|lees\ \w+
    |подробнее|читать.{0,10}|[阅閱查].{1,3}|全文|详[细情]|続きを読む|permalink|story\b.{0,8}""",
    re.VERBOSE,
)
