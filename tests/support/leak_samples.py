"""Seeded fixtures of several shapes. Two seeds give unrelated data of the same schema."""

# ruff: noqa: SIM905
import csv
import io
import json
import uuid
from random import Random

FIRST = """
    Amara Bjorn Chiara Dmitri Esther Farid Greta Hiroshi Ingrid Jamal Katarzyna Leandro
""".split()
LAST = """
    Okafor Lindqvist Moretti Volkov Abernathy Haddad Schneider Tanaka Castellanos Nguyen
""".split()
CITIES = ["Wellington", "Rotterdam", "Valparaiso", "Kyoto", "Marrakesh", "Tallinn", "Edinburgh", "Nairobi"]
STATES = ["paid", "pending", "refunded", "cancelled"]
PRODUCTS = [
    ("SKU-48213", "Stainless steel water bottle", 2499),
    ("SKU-90417", "Wireless ergonomic keyboard", 7950),
    ("SKU-15862", "Organic cotton bath towel", 1875),
    ("SKU-73309", "Cast iron frying pan", 4320),
    ("SKU-26654", "Folding camping lantern", 3199),
    ("SKU-61078", "Ceramic pour over coffee set", 5645),
]
STOCK_NOTES = [
    "Please leave the parcel with the neighbour if nobody answers the door",
    "Customer asked for gift wrapping and a handwritten birthday card",
    "Second delivery attempt failed because the building entrance was locked",
    "Refund approved by the support team after photographs were received",
    "Invoice must show the company name and its registered tax number",
]
VOCABULARY = """
    the a of to and in was for with after before because customer parcel courier warehouse invoice
    refund damaged missing delayed arrived promised replaced returned called wrote asked refused agreed
    morning evening weekend holiday harbour bridge station kitchen garden window ladder lantern blanket
    bicycle yellow narrow heavy quiet broken wooden second early wrong empty neighbour driver manager
    cousin receipt voucher label ribbon carton storm flood strike queue again never twice already nearly
    still
""".split()
SCRIPTS = {
    "russian": ("абвгдежзиклмнопрстуфхцчшыэюя", " "),
    "arabic": ("ابتثجحخدذرزسشصضطعغفقكلمنهوي", " "),
    "hindi": ("कखगचजटडतदनपबमयरलवसहािीुेो", " "),
    "chinese": ("".join(map(chr, range(0x4E00, 0x5200, 3))), ""),
    "thai": ("กขคงจชซดตถทนบปผพฟมยรลวสหอะาิีุเแ", ""),
}


def prose(random, words):
    return " ".join(random.choices(VOCABULARY, k=words)).capitalize() + "."


def order(random):
    """Ids and prose."""
    first, last = random.choice(FIRST), random.choice(LAST)
    return {
        "id": f"ORD-{random.getrandbits(32):08X}",
        "customer": {
            "name": f"{first} {last}",
            "email": f"{first}.{last}{random.randrange(100)}@example.com".lower(),
        },
        "status": random.choice(STATES),
        "placed_at": f"2026-{random.randint(1, 12):02}-{random.randint(1, 28):02}"
        f"T{random.randrange(24):02}:{random.randrange(60):02}:00Z",
        "total": random.randrange(500, 99999),
        "payment": str(uuid.UUID(int=random.getrandbits(128), version=4)),
        "note": prose(random, random.randint(8, 16)),
    }


def pooled_order(random):
    """Nearly every value comes from a small pool, so unrelated records share whole fields."""
    sku, title, price = random.choice(PRODUCTS)
    return {
        "id": f"S-{random.randrange(10**6):06}",
        "customer": f"{random.choice(FIRST)} {random.choice(LAST)}",
        "city": random.choice(CITIES),
        "sku": sku,
        "title": title,
        "price": price,
        "note": random.choice(STOCK_NOTES),
        "total": random.randrange(500, 99999),
    }


def ticket(random):
    """Prose and no ids."""
    return {"state": random.choice(STATES), "subject": prose(random, 6), "body": prose(random, 30)}


def plain_row(random):
    """Enums and small integers only."""
    return {"status": random.choice(STATES), "qty": random.randint(1, 9), "gift": random.random() < 0.5}


def foreign(script):
    letters, space = SCRIPTS[script]

    def record(random):
        words = ("".join(random.choices(letters, k=random.randint(2, 8))) for _ in range(14))
        return {"status": random.choice(STATES), "text": space.join(words)}

    return record


def as_json(records):
    return (json.dumps({"records": records}, indent=2, ensure_ascii=False) + "\n").encode()


def flat(record):
    return {
        inner: item
        for key, value in record.items()
        for inner, item in (flat(value) if isinstance(value, dict) else {key: value}).items()
    }


def as_csv(records):
    rows, out = [flat(record) for record in records], io.StringIO()
    writer = csv.DictWriter(out, rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue().encode()


def fixture(seed, make=order, count=5, write=as_json):
    random = Random(seed)
    return write([make(random) for _ in range(count)])


SEALED_TEST = b"""import pytest

from billing import Order, refund_total, split_payment


def test_refund_rounds_each_line_before_summing():
    order = Order(lines=[(3, 3337), (7, 1249)], discount=0.175)
    assert refund_total(order, returned=[0, 1]) == 15472
    assert refund_total(order, returned=[1]) == 7213


def test_split_gives_the_remainder_to_the_earliest_instalments():
    # A remainder of two cents must never land on the final instalment.
    assert split_payment(100_001, parts=3) == [33_334, 33_334, 33_333]


def test_refund_of_nothing_is_zero():
    assert refund_total(Order(lines=[]), returned=[]) == 0


def test_negative_parts_are_refused():
    with pytest.raises(ValueError):
        split_payment(100, parts=-1)
"""
