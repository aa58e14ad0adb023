"""An electronic invoice's XML as labelled lines: UBL, and the CII of Factur-X and ZUGFeRD.

The terms that every invoice has come first, under the labels that a printed one would use. All
else follows under its own tags, so nothing is lost.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lxml import etree

from multidraft.documents.markup import Element, local_name, parse_xml

_NAMESPACES = (
    "urn:oasis:names:specification:ubl:schema:xsd:",
    "urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:",
    "urn:ferd:CrossIndustryDocument:",  # ZUGFeRD 1
)
_ROOTS = ("Invoice", "CreditNote", "CrossIndustryInvoice", "CrossIndustryDocument")
_CREDIT_NOTE_CODES = ("81", "83", "261", "262", "296", "308", "381", "396", "420", "458", "532")
_TYPE_CODE = re.compile(r"/InvoiceTypeCode|/\w*ExchangedDocument/TypeCode")
_LINE_ITEMS = ("InvoiceLine", "CreditNoteLine", "IncludedSupplyChainTradeLineItem")
# What is said to software, such as the profile's name, or is a file in base 64.
_TECHNICAL = re.compile(
    r"UBLExtensions|UBLVersionID|CustomizationID|ProfileID|\w*DocumentContext|\w*BinaryObject"
)
_WRAPPERS = re.compile(
    r"DateTimeString|DateString|Party|\w*Transaction|Applicable\w*Trade(?!Tax)\w+"
)
_FILLER_WORDS = frozenset({"applicable", "specified", "trade", "included", "accounting", "defined"})

_SELLER = "(/AccountingSupplierParty/Party|.*/SellerTradeParty)"
_BUYER = "(/AccountingCustomerParty/Party|.*/BuyerTradeParty)"
_NAME = "/(PartyLegalEntity/RegistrationName|PartyName/Name|Name)"
_TAX_ID = "/(PartyTaxScheme/CompanyID|SpecifiedTaxRegistration/ID)"
_TOTALS = r"(/LegalMonetaryTotal|.*/SpecifiedTradeSettlement\w*MonetarySummation)"
# Each label, with the paths of tags that it stands for in either syntax.
_HEADER_TERMS = {
    "Supplier": _SELLER + _NAME,
    "Invoice number": r"/ID|/\w*ExchangedDocument/ID",
    "Invoice date": r"/IssueDate|(/\w*ExchangedDocument)?/IssueDateTime/\w+",
    "Due date": r"/DueDate|/PaymentMeans/PaymentDueDate|.*/DueDateDateTime/\w+",
    "Buyer": _BUYER + _NAME,
    "Order number": "/OrderReference/ID|.*/BuyerOrderReferencedDocument/(IssuerAssigned)?ID",
    "Supplier tax number": _SELLER + _TAX_ID,
    "Buyer tax number": _BUYER + _TAX_ID,
    "Account": ".*/PayeeFinancialAccount/ID|.*/PayeePartyCreditorFinancialAccount/IBANID",
    "Currency": ".*/(Document|Invoice)CurrencyCode",
    "Net amount": _TOTALS + "/(TaxExclusiveAmount|TaxBasisTotalAmount)",
    "Tax": f"(/TaxTotal)?/TaxAmount|{_TOTALS}/TaxTotalAmount",
    "Total": _TOTALS + "/(TaxInclusiveAmount|GrandTotalAmount)",
    "Prepaid": _TOTALS + "/(Total)?PrepaidAmount",
    "Amount due": ".*/(Due)?PayableAmount",
}
_ITEM_TERMS = {
    "Item": "/(Item|SpecifiedTradeProduct)/Name",
    "Quantity": ".*/(Invoiced|Credited|Billed)Quantity",
    "Unit price": "/Price/PriceAmount|.*/NetPriceProductTradePrice/ChargeAmount",
    "Amount": ".*/(LineExtension|LineTotal)Amount",
}


class _Value(NamedTuple):
    path: str  # such as /LegalMonetaryTotal/PayableAmount
    text: str


def names_an_e_invoice(xml: str) -> bool:
    return any(namespace in xml for namespace in _NAMESPACES)


def e_invoice_text(data: bytes) -> str | None:
    """None if this is not an e-invoice. Raises etree.XMLSyntaxError if it is not XML."""
    root = parse_xml(data)
    tag = etree.QName(root)
    if tag.localname not in _ROOTS or not (tag.namespace or "").startswith(_NAMESPACES):
        return None
    currency = root.findtext(".//{*}DocumentCurrencyCode") or root.findtext(
        ".//{*}InvoiceCurrencyCode"
    )
    header = list(_values(root, "", currency))
    terms, others = _labelled(header, _HEADER_TERMS)
    lines = [_title(tag.localname, header), *terms]
    for item in root.iter(*(f"{{*}}{name}" for name in _LINE_ITEMS)):
        item_terms, item_others = _labelled(list(_values(item, "", currency)), _ITEM_TERMS)
        lines.append("\t".join([*item_terms, *item_others]))
    return "\n".join([*lines, *others])


def _title(root: str, header: list[_Value]) -> str:
    codes = [value.text for value in header if _TYPE_CODE.fullmatch(value.path)]
    is_credit = root == "CreditNote" or any(code in _CREDIT_NOTE_CODES for code in codes)
    return "Credit note" if is_credit else "Invoice"


def _values(parent: Element, path: str, currency: str | None) -> Iterator[_Value]:
    """Those of line items are left out, unless `parent` is one."""
    for element in parent:
        tag = local_name(element)
        if not tag or tag in _LINE_ITEMS or _TECHNICAL.fullmatch(tag):
            continue
        if text := " ".join((element.text or "").split()):
            yield _Value(f"{path}/{tag}", _spelled(element, text, currency))
        yield from _values(element, f"{path}/{tag}", currency)


def _spelled(element: Element, text: str, currency: str | None) -> str:
    """Dates and amounts as they are printed, so that they are found as such."""
    if element.get("format") == "102" and re.fullmatch("[0-9]{8}", text):
        return f"{text[:4]}-{text[4:6]}-{text[6:]}"
    number = re.fullmatch(r"\+?(-?[0-9]*)(?:\.([0-9]*))?", text)
    tag = local_name(element)
    if not number or not tag.endswith(("Amount", "Quantity", "Percent")):
        return text
    whole = number[1] if number[1].strip("-") else f"{number[1]}0"
    decimals = (number[2] or "").rstrip("0")
    if len(decimals) == 3:  # 119.125 could be taken for thousands
        decimals += "0"
    if tag.endswith("Amount"):
        return f"{whole}.{decimals:0<2} {element.get('currencyID') or currency or ''}".strip()
    figure = f"{whole}.{decimals}".rstrip(".")
    return f"{figure}%" if tag.endswith("Percent") else figure


def _labelled(values: list[_Value], terms: dict[str, str]) -> tuple[list[str], list[str]]:
    """A line for each value: those among `terms`, in the order of the terms, and the rest."""
    known = []
    for label, pattern in terms.items():
        paths = re.compile(pattern)
        known += [f"{label}: {value.text}" for value in values if paths.fullmatch(value.path)]
        values = [value for value in values if not paths.fullmatch(value.path)]
    others = [f"{_label_of(value.path)}: {value.text}" for value in values]
    return list(dict.fromkeys(known)), others


def _label_of(path: str) -> str:
    """/Delivery/ActualDeliveryDate is "Delivery actual date"."""
    tags = [tag for tag in path.split("/") if not _WRAPPERS.fullmatch(tag)]
    words = [word.lower() for word in re.findall("[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])", " ".join(tags))]
    return " ".join(dict.fromkeys(word for word in words if word not in _FILLER_WORDS)).capitalize()
