"""browser.pdf"""

from capture import print_pdf
from exchange import Json, deliver, serve
from page import visit


def call(arguments: Json) -> Json:
    with visit(arguments) as page:
        pdf = print_pdf(page, arguments)
        return page.summary() | deliver(arguments, "page.pdf", pdf)


serve(call)
