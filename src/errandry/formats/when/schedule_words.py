"""The words that only schedules use, on top of the small vocabulary."""

import re
import unicodedata

from errandry.formats.when.days import DAY, UNIT
from errandry.formats.when.languages import Rewrites
from errandry.formats.when.vocabulary import plain_words, rewritten

# The vocabulary drops plurals, and here they are what tells "Fridays" from "Friday".
_ENGLISH: Rewrites = (
    (r"\b((?:mon|tues|wednes|thurs|fri|satur|sun)day|morning|afternoon|evening)s\b", r"every \1"),
    (r"\bweeknights?\b", "weekday night"),
    (r"\bnight(?:s|ly)\b", "every night"),
    (r"\balternate\b", "every other"),
    (r"\bon the hour\b", "at :00"),
    (r"\b(?:on|at) the half hour\b", "at :30"),
    (r"\b(?:starting|beginning|starts)(?! of)(?: from| on)?\b", "from"),
    (r"\b(?:ending|ends)(?: on)?\b", "until"),
    (r"\b(?:except|but not|excluding)(?: for)?\b", "except"),
    (r"\b(\d\d?),(?=\d\d\b)", r"\1, "),
)
_RUSSIAN: Rewrites = (
    (r"\bпо утрам\b", "каждое утро"),
    (r"\bпо вечерам\b", "каждый вечер"),
    (r"\bпо ночам\b", "каждую ночь"),
    (r"\b(?:по )?(?:рабочим|будним) дням\b|\b(?:рабоч|будн)(?:ие дни|ий день)\b", "будни"),
    (r"\bпо (?=\w+[аяы]м\b)", "every "),
    (r"\bежечасно\b", "каждый час"),
    (r"\bдважды\b", "2 раза"),
    (r"(\b(?:[2-9]|два|три|четыре) раза?) в\b", r"\1 per"),
    (r"\b(?:(?:1|один) )?раз в\b", "every"),
    (r"\bсут(?:ки|ок)\b", "день"),
    (r"\bв течение\b", "for"),
    (r"\bначиная (?=с)", ""),
    (r"(?<=\d)(?:-?е)? число\b", " числа"),
    (r"\bкроме\b", "except"),
    (r"\bконц[еа] (?=(?:каждого |этого )?месяца)", "end of "),
    # These hours are always those of the 24-hour clock, unless a part of the day is named.
    (
        r"(\b(?:в|с|до|и) )([1-6]:\d\d)(?! дня)",
        lambda f: f[0] if re.search("утр|дн[её]м|вечер|ноч", f.string) else f"{f[1]}0{f[2]}",
    ),
)
_CHINESE: Rewrites = (
    (r"每?隔[一1]?[个個]?(?=天|周|星期)", "每2"),
    ("每晚", "每天晚上"),
    ("每早", "每天早上"),
    ("每逢", "每"),
    ("每(?:个|個)?月[底末]", "每月最后一天"),
    (r"(?<![共十\d])[一1]次", ""),
    ("每([天周月])([两兩2-9三四五六])次", r" \2 times per \1 "),
    ("持[续續]|[连連][续續]", " for "),
    ("(?<=[天日号號月一二三四五六点點])(?:[开開]始|起)|[为為]止", " "),
    ("整[点點]", " at :00 "),
)
_PLAIN: Rewrites = (
    (r"\bevery( every)+\b", "every"),
    (rf"\bonce (?:1|per|every) (?=(?:\d+ )?{UNIT})", "every "),
    (rf"\b((?:\dth|last) (?:day|weekday|{DAY})) (?=month)", r"\1 of "),
    (r"\bend of (?=(?:every )?month)", lambda f: "last day of " if "every" in f.string else f[0]),
    (r"\bstart of (?=(?:every )?month)", lambda f: "1th of " if "every" in f.string else f[0]),
    (rf"\bfor next (?=\d+ {UNIT})", "for "),
)


def schedule_words(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    return rewritten(plain_words(rewritten(text, (*_ENGLISH, *_RUSSIAN, *_CHINESE))), _PLAIN)
