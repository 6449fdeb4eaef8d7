"""Read a report without a browser."""

import html
import json
import re


def payload(text):
    return json.loads(re.search(r'id="payload">(.*?)</script>', text)[1])


def sections(text):
    return re.findall(r'<section id="(\w+)"', text)


def words(text):
    body = re.search("<body>(.*)</footer>", text, re.S)[1]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", body)).split())
