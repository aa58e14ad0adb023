"""Mail, office files, HTML and e-invoices, through `read`; and workbooks as a batch's input."""

import io
import zipfile
from datetime import date
from pathlib import Path

import pytest

from multidraft.app.listing import list_requests
from tests import files, pages
from tests.command_line import refusal, run, run_json
from tests.files import workbook
from tests.intake import exported, open_store, parse_lines
from tests.world import drafter

pytestmark = pytest.mark.usefixtures("world")
CASES = Path(__file__).with_name("cases") / "inbox"
WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def saved(content, name="file"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def text_of(content):
    return run_json("read", saved(content))["text"]


def archive(**members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as opened:
        for name, content in members.items():
            opened.writestr(name, content)
    return packed.getvalue()


def word_file(body):
    """The sample .docx, with another body."""
    with zipfile.ZipFile(CASES / "docx-xlsx--invoice.docx") as sample:
        members = {name: sample.read(name) for name in sample.namelist()}
    members["word/document.xml"] = (
        f'<w:document xmlns:w="{WORD}"><w:body>{body}</w:body></w:document>'
    )
    return archive(**members)


def test_read_gives_each_value_with_its_place():
    read = run_json("read", saved(files.pdf("No. A-17 of 15 March 2024", "Total 1.234,50 EUR")))
    assert [(value["kind"], value["value"], value["page"]) for value in read["values"]] == [
        ("identifier", "A-17", 1),
        ("date", "2024-03-15", 1),
        ("money", 1234.5, 1),
    ]
    assert read["values"][2]["box"] == read["pages"][0]["lines"][1]["words"][1]["box"]


def test_read_shows_both_meanings_of_what_is_ambiguous_and_stores_nothing(world):
    assert "2023-05-04 or 2023-04-05" in run("read", saved("Due 04/05/2023")).stdout
    assert not world.home.exists()


def test_an_attachment_is_read_as_pages_with_its_name():
    read = run_json("read", saved(files.mail(bill=files.pdf("Total 9.00"))))
    assert (
        read["text"]
        == "From: billing@example.com\nSubject: Your bill\n\nSee attached.\n\nTotal 9.00"
    )
    assert [page["part"] for page in read["pages"]] == [None, "bill"]


def test_an_attachment_that_cannot_be_read_is_named_and_spoils_no_other():
    text = text_of(files.mail(old=archive(a="1"), bill=b"Total 9.00"))
    assert "[Not read: old is Zip archive" in text
    assert text.endswith("Total 9.00")


def test_html_is_read_as_a_browser_shows_it():
    page = """<!DOCTYPE html><html><head><style>p {}</style><script>var x = 1.00</script></head>
        <body><table><tr><td>Total</td><td>&euro;<b>9</b>.50</td></tr></table></body></html>"""
    assert text_of(page) == "Total\t€9.50"


def test_a_word_file_is_read_with_its_tracked_changes_accepted():
    deleted = "<w:del><w:r><w:delText>8.00</w:delText></w:r></w:del>"
    inserted = "<w:ins><w:r><w:t>9.00</w:t></w:r></w:ins>"
    content = word_file(f"<w:p><w:r><w:t>Total </w:t></w:r>{deleted}{inserted}</w:p>")
    assert text_of(content) == "Total 9.00"


def test_a_small_file_that_unpacks_to_a_vast_one_is_refused(monkeypatch):
    monkeypatch.setattr("multidraft.documents.limits.MOST_UNPACKED_BYTES", 10_000)
    assert "unpacks to over 10,000 bytes" in refusal("read", saved(word_file(" " * 20_000)))


def test_an_e_invoice_inside_a_pdf_is_a_page_of_its_own():
    read = run_json("read", CASES / "e-invoice--hybrid.pdf")["pages"]
    assert read[-1]["read_by"] == "e-invoice"
    assert "Invoice date: 2024-03-15" in [line["text"] for line in read[-1]["lines"]]


def test_xml_cannot_pull_in_another_file(world):
    secret = world.write("secret", "hunter2")
    ubl = "urn:oasis:names:specification:ubl:schema:xsd:Invoice-2"
    xml = f"""<?xml version="1.0"?><!DOCTYPE Invoice [<!ENTITY x SYSTEM "file://{secret}">]>
        <Invoice xmlns="{ubl}"><ID>7&x;</ID></Invoice>"""
    assert text_of(xml) == "Invoice\nInvoice number: 7"


def test_a_type_that_is_not_supported_is_named():
    said = refusal("read", saved(archive(a="1"), "bills.pdf"))
    assert "(application/zip), which is not supported. Unpack it" in said


def test_a_workbook_is_a_batchs_input(world, processes):
    world.topology(drafter("mine:echo"))
    content = workbook(
        ["Export of March"], ["ID", "Text"], [7, "Café"], [], ["b", date(2024, 3, 15)]
    )
    results = parse_lines(run("batch", saved(content, "rows.xlsx")).stdout)
    assert [(row["id"], row["answer"]) for row in results] == [("7", "Café"), ("b", "2024-03-15")]


def test_search_covers_what_was_read(world, processes):
    world.topology('[[perception]]\nreader = "document"', drafter("mine:say"))
    request = run_json("ask", "--file", saved(files.mail(bill=files.pdf("Quince jam"))))["request"]
    with open_store() as store:
        found = list_requests(store, 5, search="QUINCE").requests
    assert [summary["request"] for summary in found] == [request]


def test_mail_is_read_whichever_header_comes_first():
    content = b"X-Mozilla-Status: 0001\n" + files.mail(bill=files.pdf("Total 9.00"))
    assert run_json("read", saved(content, "a.eml"))["text"].endswith("\nTotal 9.00")


@pytest.mark.parametrize(
    "markup",
    [
        "<p>Total 45</p><p hidden>Total 99</p>",
        "<style>.x { display: none }</style><p>Total 45</p><p class='y x'>Total 0</p>",
        "<style>@media print { .x { display: none } }</style><p class=x>Total 45</p>",
        "<p>Total 45</p><p style='display:none !important'>99</p><template>98</template>",
        "<style>#a, div.b { display: none }</style><p id=a>1</p><div class=b>2</div>Total 45",
        "<style>.x { display: none } .x.on { display: block }</style><p class='x on'>Total 45",
        "<style>.x { display: none }</style><p class=x style='display:block'>Total 45</p>",
        "<div style='font-size:0'>99<p style='font-size:12px'>Total 45</p>98</div>",
        "<p style='visibility:hidden'>9</p><p style='max-height:0;overflow:hidden'>8</p>Total 45",
        "Total <span style='text-decoration: line-through'>60</span> 45",
        "Total <input value=45>",
        "<html><body>Total</body></html><html><body><p>45</p></body></html>",
        "<div>Total <del>60</del> 4&#53;</div>",
    ],
)
def test_html_gives_only_what_is_on_the_screen(markup):
    assert run_json("read", saved(markup, "a.html"))["text"].split() == ["Total", "45"]


def test_html_that_is_nested_too_deeply_is_refused_and_not_cut_short():
    page = "<p>Net 40</p>" + "<div>" * 3000 + "Total 45"
    assert "cannot be read whole" in refusal("read", saved(page, "a.html"))


def test_html_is_read_in_the_code_page_that_it_declares():
    page = '<html><head><meta charset="windows-1250"></head><body>Zakład Łódź</body></html>'
    assert run_json("read", saved(page.encode("cp1250"), "a.html"))["text"] == "Zakład Łódź"


def test_the_locale_says_which_latin_code_page_a_text_is_in(world):
    world.topology('[task]\nlocale = "pl_PL"', drafter("mine:echo"))
    assert text_of("Zakład Usług Łódź".encode("cp1250")) == "Zakład Usług Łódź"


def test_raised_digits_do_not_join_the_number_before_them():
    raised = '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>99</w:t></w:r>'
    moved_up = '<w:r><w:rPr><w:position w:val="8"/></w:rPr><w:t>99</w:t></w:r>'
    contents = [
        "<html><body>$49<sup>99</sup></body></html>",
        "<html><body>$49<sup><span>99</span></sup></body></html>",
        "<html><body>$49<small>99</small></body></html>",
        "<html><style>.c { font-size: 60% }</style>$<b>49</b><span class=c>99</span></html>",
        "<html><span style='font-size:40px'>$49</span><span>99</span></html>",
        "<html><font size=6>$49</font><font size=2>99</font></html>",
        "<html>$49<span style='font:10px Arial'>99</span></html>",
        "<html><big>$49</big>99</html>",
        "<html><span class=whole>$49</span><span class=fraction>99</span></html>",
        word_file(f"<w:p><w:r><w:t>$49</w:t></w:r>{moved_up}</w:p>"),
        word_file(f"<w:p><w:r><w:t>$49</w:t></w:r>{raised}</w:p>"),
        pages.pdf(pages.text("$49") + "BT /F1 7 Tf 38.4 274 Td (99) Tj ET"),
    ]
    assert [text_of(content) for content in contents] == ["$49⁹⁹"] * len(contents)


@pytest.mark.parametrize(
    ("markup", "words"),
    [
        ("<p style='font-size:11pt'>£5<span style='font-size:11pt'>00</span></p>", ["£500"]),
        ("<span lang=en>20</span><span lang=de>24</span>", ["2024"]),
        ("<table><tr><td class=a>49</td><td class=b>99</td></tr></table>", ["49", "99"]),
        ("<big>49</big><br>99", ["49", "99"]),
    ],
)
def test_digits_that_look_alike_or_stand_apart_are_not_taken_for_cents(markup, words):
    assert run_json("read", saved(markup, "a.html"))["text"].split() == words


def test_an_e_invoice_is_read_without_its_declaration_and_refused_if_it_is_cut():
    xml = (CASES / "e-invoice--ubl.xml").read_text()
    whole = run_json("read", saved(xml.partition("?>")[2].strip(), "a.xml"))
    assert whole["text"] == text_of(xml)
    assert "is damaged XML" in refusal("read", saved(xml[:-50], "a.xml"))


def test_a_workbook_whose_formulas_have_no_results_is_refused():
    assert "no stored result" in refusal("read", saved(workbook(["Net", 40], ["Total", "=B1*2"])))


def test_rich_text_is_named_and_not_read_as_its_source():
    assert "(text/rtf), which is not supported" in refusal("read", saved(r"{\rtf1\ansi \'a345}"))


def test_a_workbooks_three_decimals_are_no_thousands_in_any_locale(world):
    world.topology('[task]\nlocale = "de_DE"', drafter("mine:echo"))
    lines = run("read", saved(workbook(["Total", 3.142]))).stdout.splitlines()
    assert lines[-1].split()[1:3] == ["3.1420", "3.1420"]


def test_such_a_number_is_a_rows_id_text_and_column_as_it_stands(world, processes):
    world.topology(drafter("mine:echo"))
    content = workbook(["id", "text", "weight"], [1.234, 3.142, 2.125])
    run("batch", saved(content, "rows.xlsx"))
    assert exported("id", "text", "columns") == [("1.234", "3.142", {"weight": "2.125"})]


def test_as_a_rows_text_it_is_no_thousands_either(world, processes):
    world.topology('[task]\nlocale = "de_DE"', drafter("mine:echo"))
    run("batch", saved(workbook(["id", "text"], [1.234, 3.142], ["b", "3.142"]), "rows.xlsx"))
    assert exported("id", "text") == [("1.234", "3.1420"), ("b", "3.142")]
