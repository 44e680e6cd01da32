"""The ways in which a server or a page is likely to write a secret that it echoes."""

import base64
import json
import re
from urllib.parse import quote, quote_plus


def escaped(secret: str) -> set[str]:
    """As it is, and as it stands in a URL, in a URL within a URL, in JSON and in HTML."""
    in_url = {quote(secret), quote(secret, ""), quote(secret, "!'()*"), quote_plus(secret)}
    in_url |= {quote(one, "") for one in in_url}
    in_url |= {re.sub("%..", lambda found: found[0].lower(), one) for one in in_url}
    in_json = {json.dumps(secret, ensure_ascii=only)[1:-1] for only in (True, False)}
    in_json |= {one.replace("/", "\\/") for one in in_json}
    in_text = secret.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    in_attribute = in_text.replace('"', "&quot;")
    in_html = {in_text, *(in_attribute.replace("'", one) for one in ("&#x27;", "&#39;", "'"))}
    return {secret, *in_url, *in_json, *in_html}


def in_base64(secret: str) -> set[str]:
    """The characters that are the same whatever stands around it, in either alphabet."""
    data = secret.encode()
    return {
        encode(bytes(lead) + data)[(lead * 4 + 2) // 3 : (lead + len(data)) * 4 // 3].decode()
        for encode in (base64.b64encode, base64.urlsafe_b64encode)
        for lead in range(3)
    }
