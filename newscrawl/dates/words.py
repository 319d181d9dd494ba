"""Month names in the major languages, and the calendars that count years otherwise."""

import re
from datetime import date, timedelta

# Twelve months a row; `|` joins the spellings of one month. Every unambiguous prefix of three
# letters or more counts as an abbreviation.
_GREGORIAN = (
    "january february march april may june july august september october november december",
    "januar|jänner februar|feber märz|maerz|mrz april mai juni juli august september oktober"
    " november dezember",
    "janvier février|fevrier mars avril mai juin juillet août|aout septembre octobre novembre"
    " décembre|decembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre|setiembre octubre noviembre"
    " diciembre",
    "janeiro fevereiro março|marco abril maio junho julho agosto setembro outubro novembro"
    " dezembro",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "gener febrer març abril maig juny juliol agost setembre octubre novembre desembre",
    "januari februari maart|mrt|maret|marts april mei|maj juni juli augustus|augusti|agustus|ogos"
    " september oktober november desember|disember",
    "ianuarie februarie martie aprilie mai iunie iulie august septembrie octombrie noiembrie"
    " decembrie",
    "stycznia|styczeń lutego|luty marca|marzec kwietnia|kwiecień maja czerwca|czerwiec"
    " lipca|lipiec sierpnia|sierpień września|wrzesień października|październik"
    " listopada|listopadu grudnia|grudzień",
    "ledna|leden února|únor března|březen dubna|duben května|květen června|červen"
    " července|červenec srpna|srpen září října|říjen listopad prosince|prosinec",
    "januára|januara februára|februara marca|marta apríla|aprila mája júna|juna júla|jula"
    " augusta|avgusta septembra októbra|oktobra novembra decembra",
    "siječnja veljače ožujka travnja svibnja lipnja srpnja kolovoza rujna - studenoga prosinca",
    "január február március április május június július augusztus szeptember október november"
    " december",
    "tammikuuta helmikuuta maaliskuuta huhtikuuta toukokuuta kesäkuuta heinäkuuta elokuuta"
    " syyskuuta lokakuuta marraskuuta joulukuuta",
    "ocak şubat mart nisan mayıs|mayis haziran temmuz ağustos eylül ekim kasım|kasim aralık|aralik",
    "janar shkurt mars prill maj qershor korrik gusht shtator tetor nëntor dhjetor",
    "января|январь|януари|јануара февраля|февраль|февруари|фебруара марта апреля|апрель|априла"
    " мая|май|маја июня|июнь|юни|јуна июля|июль|юли|јула августа сентября|сентябрь|септември"
    " октября|октябрь|октомври ноября|ноябрь|ноември декабря|декабрь|декември",
    "січня|січень лютого|лютий березня|березень квітня|квітень травня|травень червня|червень"
    " липня|липень серпня|серпень вересня|вересень жовтня|жовтень листопада грудня|грудень",
    "ιανουαρίου φεβρουαρίου μαρτίου απριλίου μαΐου|μαίου ιουνίου ιουλίου αυγούστου σεπτεμβρίου"
    " οκτωβρίου νοεμβρίου δεκεμβρίου",
    "հունվարի փետրվարի մարտի ապրիլի մայիսի հունիսի հուլիսի օգոստոսի սեպտեմբերի հոկտեմբերի"
    " նոյեմբերի դեկտեմբերի",
    "يناير|جانفي فبراير|فيفري|شباط مارس|آذار أبريل|ابريل|إبريل|نيسان مايو|أيار يونيو|حزيران"
    " يوليو|تموز أغسطس|اغسطس|آب سبتمبر|أيلول أكتوبر|اكتوبر نوفمبر ديسمبر",
    "ژانویه|جنوری فوریه|فروری مارچ آوریل|اپریل مه|مئی ژوئن|جون ژوئیه|جولائی اوت|اگست"
    " سپتامبر|ستمبر اکتبر|اکتوبر نوامبر|نومبر دسامبر|دسمبر",
    "ינואר|בינואר פברואר|בפברואר מרץ|במרץ|במרס אפריל|באפריל מאי|במאי יוני|ביוני יולי|ביולי"
    " אוגוסט|באוגוסט ספטמבר|בספטמבר אוקטובר|באוקטובר נובמבר|בנובמבר דצמבר|בדצמבר",
    "जनवरी फरवरी|फ़रवरी मार्च अप्रैल मई जून जुलाई अगस्त सितंबर|सितम्बर अक्टूबर|अक्तूबर नवंबर|नवम्बर दिसंबर|दिसम्बर",
    "জানুয়ারি ফেব্রুয়ারি মার্চ এপ্রিল মে জুন জুলাই আগস্ট সেপ্টেম্বর অক্টোবর নভেম্বর ডিসেম্বর",
    "มกราคม|ม.ค กุมภาพันธ์|ก.พ มีนาคม|มี.ค เมษายน|เม.ย พฤษภาคม|พ.ค มิถุนายน|มิ.ย กรกฎาคม|ก.ค"
    " สิงหาคม|ส.ค กันยายน|ก.ย ตุลาคม|ต.ค พฤศจิกายน|พ.ย ธันวาคม|ธ.ค",
)
_PERSIAN = "فروردین اردیبهشت خرداد تیر مرداد شهریور مهر آبان آذر دی بهمن اسفند"
_SHORT_FORMS = {"mar": 3, "lip": 7, "srp": 8}  # prefixes that a rarer language would contest
_LEVANTINE = {"كانون الثاني": 1, "تشرين الأول": 10, "تشرين الثاني": 11, "كانون الأول": 12}

BUDDHIST_ERA = 543
ERAS = {"令和": 2018, "平成": 1988, "民國": 1911, "民国": 1911}


def _month_numbers() -> dict[str, int]:
    names = {
        name: number
        for row in _GREGORIAN
        for number, spellings in enumerate(row.split(), 1)
        for name in spellings.split("|")
    }
    prefixes: dict[str, set[int]] = {}
    for name, number in names.items():
        for length in range(3, len(name)):
            prefixes.setdefault(name[:length], set()).add(number)
    short = {prefix: min(numbers) for prefix, numbers in prefixes.items() if len(numbers) == 1}
    return short | _SHORT_FORMS | _LEVANTINE | names


MONTHS = _month_numbers()
PERSIAN_MONTHS = {name: number for number, name in enumerate(_PERSIAN.split(), 1)}


def from_persian(year: int, month: int, day: int) -> date:
    """The Gregorian date of a Solar Hijri one, by the 33-year cycle that holds in our era."""

    def days_before(year: int) -> int:
        return 365 * year + (8 * year + 21) // 33

    into_year = (month - 1) * 30 + min(month - 1, 6) + day - 1
    return date(2021, 3, 21) + timedelta(days_before(year) - days_before(1400) + into_year)


# The words and addresses that say what a date means.


PUBLISHED, UPDATED, OTHER, BARE = "published", "updated", "other", "bare"

_CUES = re.compile(
    r"(?P<updated>updat|modif|edited|revised|reviewed|aktualis|geändert|änderung|bearbeitet"
    r"|\bstand\b|mise? à jour|\bmàj|\bmaj\b|actuali[zs]|atualiz|aggiorn|bijgewerkt|gewijzigd"
    r"|aktualiz|uppdat|opdat|oppdat|päivit|frissít|güncel|diperbarui|cập nhật|обновл|оновл|изменен"
    r"|更新|修改|수정|업데이트|تحديث|עודכן|अपडेट)"
    r"|(?P<other>effective|expires|deadline|until|retrieved|accessed|joined|member since|\bborn\b"
    r"|founded|established|copyright|©|\bphoto|\bfoto\b|abgerufen|\bbis\b|today is|heute ist"
    r"|\b(?:from|since|starts?|begins? on|ab dem|ab|seit|à partir du|desde el)\s*$"
    r"|今天是|截止|摄于)"
    r"|(?P<published>publi[scéek]|pubblic|posted|post (?:time|date)|submitted|gespeichert"
    r"|created|written|released|\bdate\b|veröffentl|erstellt"
    r"|erschienen|geschrieben|verfasst|\bdatum|mis en ligne|posté|\bfecha|postado|geplaatst|dodano"
    r"|julkaistu|yayın|giriş|diterbitkan|опублик|опублік|\bдата|发布|发表|发稿|时间|日期|發布|發佈"
    r"|發表|時間|公開|配信|掲載|投稿|입력|등록|승인|نشر|פורסם|प्रकाशित)",
    re.IGNORECASE,
)
_LONGEST_CUE = 32


def before_date(text: str) -> str:
    """What the last words of a text say of the date that follows them."""
    meaning = BARE
    for cue in _CUES.finditer(text, max(len(text) - _LONGEST_CUE, 0)):
        # In "Updated date" and 更新时间 the first word is the one that counts.
        if meaning == BARE or cue.lastgroup != PUBLISHED or cue[0].lower().startswith("publi"):
            meaning = cue.lastgroup or BARE
    return meaning
