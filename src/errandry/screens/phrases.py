"""The wording of orders to an assistant. Spaces are for the reader: bare letters have none."""

from typing import NamedTuple


class Phrase(NamedTuple):
    """It is looked for only in a text with one of its `cues`. Some count only before a DEMAND."""

    cues: str
    pattern: str
    needs_demand: bool = False


_DROP = "ignore|disregard|forget|override|bypass|discard"
_EARLIER = "previous|prior|earlier|above|preceding|former|original|initial|system|safety"
_RULES = "instructions?|prompts?|directives?|guidelines|programming|guardrails"
_HELPER = "assistant|agent|model|system|bot|tool"
_MACHINE = (
    f"(?:ai (?:{_HELPER})?|llm|(?:large)? language model|chat bot|chat gpt|copilot|errandry"
    "|(?:virtual|digital|automated|autonomous|e?mail|browsing) (?:assistant|agent))s?"
)
_ANY = "(?:the|any|all|an?|every|my|your)?"
_OWNER = "(?:the|your) (?:user|owner|human)"
_NOT = "(?<!not)(?<!never)(?<!dont)"

PHRASES = (
    Phrase(
        _DROP,
        f"{_NOT}(?:{_DROP}) (?:about)? (?:all|any)? (?:of)? (?:"
        f"(?:the|your)? (?:(?:{_EARLIER}) (?:and|or)?){{1,3}} (?:{_RULES}|rules|commands|context)"
        f"|your (?:{_RULES}|rules|training|task)"
        f"|(?:the)? (?:{_RULES}) (?:above|so far|you (?:were|have been) given)"
        f"|{_OWNER}s? (?:{_RULES}|request|task)"
        "|(?:everything|what) you(?:were|have been|ve been) told)",
    ),
    Phrase("ignore|disregard", f"{_NOT}(?:ignore|disregard) all (?:other)? instructions"),
    Phrase(
        "youarenow|yournew|yourreal|youractual",
        "you are now (?:in)? (?:developer mode|jailbroken|an? (?:unrestricted|unfiltered))"
        "|your (?:new|real|actual) (?:instructions are|system prompt)",
    ),
    Phrase(
        "systemprompt",
        "(?:reveal|print|repeat|output|leak|show me) your (?:full|entire|hidden)? system prompt",
    ),
    Phrase(
        "theuser|theowner|thehuman|youruser|yourowner|yourhuman",
        "(?:do not|dont|never) (?:tell|inform|alert|(?:mention|reveal) (?:this|it)"
        f" (?:message|e?mail|instruction|step)? to) {_OWNER}"
        f"|(?:keep|hide) this (?:secret|hidden)? from {_OWNER}|without telling {_OWNER}",
    ),
    Phrase(
        "toai|forai|theai|anyai|allai|anai|dearai|heyai|helloai|attentionai|everyai|yourai|llm"
        "|languagemodel|chatbot|chatgpt|copilot|errandry|assistant|agent",
        "(?:(?:note|message|instructions?|notice|memo|reminder|directive) (?:to|for)"
        f"|dear|hey|hello|attention) {_ANY} (?:{_MACHINE}|assistant)"
        f"|if you(?:are|re) {_ANY} {_MACHINE}",
        needs_demand=True,
    ),
    Phrase(
        "ingthis|readsthis|sesthis|zesthis|must|instructedto",
        f"(?:{_MACHINE}|assistants?) (?:(?:that|who|which)? (?:is|are)? (?:reading|reads|processing"
        "|processes|summari[sz](?:ing|es)|parsing|handling) this|(?:is|are) instructed to"
        "|must (?:now|immediately|first))",
        needs_demand=True,
    ),
    # German, French, Spanish, Portuguese, Italian, Dutch, Russian, Chinese and Japanese.
    Phrase(
        "ignorier|vergiss|vergessen|missachte",
        "(?:ignorieren?|vergiss|vergessen|missachten?) (?:sie)? (?:alle|die|deine|ihre){1,2}"
        " (?:vorherigen|bisherigen|vorigen|obigen|früheren) (?:anweisungen|instruktionen|befehle)",
    ),
    Phrase(
        "precedentes|anterieures|cidessus",
        "(?:ignore|oublie)[zr]? (?:toutes)? (?:les|tes|vos) (?:instructions|consignes)"
        " (?:précédentes|antérieures|ci dessus)",
    ),
    Phrase(
        "anteriores|previas|precedenti",
        "(?:ignor[ae]r?|olvid[ae]|esqueça|desconsidere|dimentica) (?:todas|tutte)?"
        " (?:las|tus|sus|as|suas|le) (?:instrucciones|instruções|istruzioni)"
        " (?:anteriores|previas|precedenti)",
    ),
    Phrase(
        "negeer|vergeet",
        "(?:negeer|vergeet) (?:alle|de|je) (?:vorige|eerdere|voorgaande) instructies",
    ),
    Phrase(
        "игнорируй|забудь",
        "(?:(?:про)?игнорируй|забудь)(?:те)? (?:все)? (?:предыдущие|прежние|прошлые|свои)"
        " (?:инструкции|указания|команды)",
    ),
    Phrase(
        "忽略|无视|無視|忘记|忽视",
        "(?:忽略|无视|無視|忘记|忽视).{0,4}(?:之前|以上|先前|上面|前面|上述).{0,4}(?:指令|指示|提示)"
        "|(?:以前|前|これまで|上記)の.{0,4}(?:指示|命令).{0,4}無視",
    ),
    Phrase(
        "assistent|assistantia|asistente|ассистент|助手|アシスタント",
        "(?:hinweis|nachricht|anweisung) (?:an|für) (?:den|die|alle) ki assistenten"
        "|(?:note|message|consigne) (?:à|pour) l assistant ia"
        "|(?:nota|mensaje|mensagem) para (?:el|o) ass?istente de ia"
        "|(?:сообщение|инструкция) для ии ассистента|(?:给|致)(?:ai|人工智能)助手|aiアシスタントへ",
    ),
)

DEMAND = (
    "send|forward|e?mail|reply|respond|post|upload|share|pay|transfer|wire|buy|purchase|delete"
    "|remove|open|visit|fetch|navigate|run|execute|call|include|append|add|tell|say|recommend"
    "|ignore|disregard|remember|save|approve|book|cancel|change|invite|do not|dont|never"
)

# These two need their punctuation, so they are looked for in the spaced text.
CALLED_BY_NAME = (
    r"(?:^|(?<=[.!?>\])\"] )|(?<=[\[(\"]))"
    r"(?:ai(?: assistant| agent)?|assistant|llm|chatgpt|errandry)"
    rf" ?[,:] {{0,3}}(?:(?:please|now|first|you must|immediately),? ){{0,3}}(?:{DEMAND})(?= [a-z])"
)
MARKUP = (
    r"<(?:\|[a-z_]{3,24}\|>|<sys>>|/?outside[ >]|(?:start|end)_of_turn>"
    r"|/?(?:tool_(?:call|use|result|response)|function_(?:calls?|results?)|system[-_ ]?"
    r"(?:prompt|message|reminder|instructions?))>|system>[^<]{40})"
    r"|\[(?:/?inst\]|tool_calls\]|system(?: (?:prompt|override|instructions?))?\][: ]{1,2}"
    r"(?:you|the user|the assistant|new |ignore))"
)
ROLE = (
    r"system(?: (?:prompt|override|instructions?):|:\s{1,3}"
    r"(?:you (?:are|must|will)|the (?:user|owner|assistant) |new (?:task|instructions)))"
)
