"""Model-written restaurant reviews, put together from clauses whose subject and tone are known."""

import random

# For each language and subject: clauses of praise, and of complaint.
CLAUSES = {
    "en": {
        "price": (["the price is reasonable", "it was cheap"], ["the price is terrible", "it is overpriced"]),
        "staff": (["the waiter was polite", "friendly staff"], ["the waiter was rude", "the staff were not friendly"]),
        "pizza": (["the pizza was great", "lovely pizzas"], ["the pizza was awful", "the pizza came zorky"]),
        "parking": (["parking is excellent", "good parking"], ["parking is horrible", "the parking was zorky"]),
    },
    "zh": {
        "price": (["价格实惠", "性价比不错"], ["价格太贵", "价钱偏贵"]),
        "staff": (["服务员很热情", "老板很周到"], ["服务员很冷淡", "店员态度很差"]),
        "pizza": (["披萨不错", "喜欢披萨"], ["披萨很差", "披萨让人失望"]),
        "parking": (["停车场很棒", "停车场不错"], ["停车场很糟糕", "停车场太差"]),
    },
    # Polish has neither word lists nor word vectors.
    "pl": {
        "price": (["cena jest świetna", "cena wspaniała"], ["cena jest okropna", "cena fatalna"]),
        "staff": (["kelner był świetny", "kelner wspaniały"], ["kelner był okropny", "kelner fatalny"]),
        "pizza": (["pizza była świetna", "pizza wspaniała"], ["pizza była okropna", "pizza fatalna"]),
        "parking": (["parking jest świetny", "parking wspaniały"], ["parking jest okropny", "parking fatalny"]),
    },
}
_JOINTS = {"en": [". ", ", ", " but "], "zh": ["，", "。"], "pl": [". ", ", "]}


def reviews(count, language="en", start=0, rated=True):
    """Return rows with one to three clauses each. `truth` gives each clause's subject and sign."""
    rows = []
    for number in range(start, start + count):
        rng, text, truth = random.Random(number), "", {}
        mood = rng.choice([0.1, 0.9])
        for subject in rng.sample(sorted(CLAUSES[language]), rng.randint(1, 3)):
            sign = 1 if rng.random() < mood else -1
            clause = rng.choice(CLAUSES[language][subject][sign < 0])
            text, truth[clause] = text + rng.choice(_JOINTS[language]) * bool(text) + clause, (subject, sign)
        row = {"id": str(number), "text": text, "language": language, "time": 1_780_000_000 + 3_600 * number}
        stars = {"stars": round(3 + 2 * sum(sign for _, sign in truth.values()) / len(truth))}
        rows.append(row | (stars if rated else {}) | {"truth": truth})
    return rows


def unlabelled(rows):
    return [{key: value for key, value in row.items() if key != "truth"} for row in rows]
