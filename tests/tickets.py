"""A made-up tracker's export, under the file names that the manual uses."""

import random

import pandas as pd

from tests.support import NOUNS

AREAS = {
    "printer": ["paper", "toner", "tray", "page", "ink", "jam"],
    "login": ["password", "account", "session", "token", "reset", "lock"],
    "invoice": ["payment", "refund", "card", "amount", "tax", "charge"],
    "camera": ["photo", "flash", "focus", "lens", "video", "zoom"],
}


def write_tickets(folder, count=200):
    """Every tenth ticket repeats the one before it, in other sentences."""
    draw, rows = random.Random(0), []
    for number in range(1, count + 11):
        if number % 10:
            area = draw.choice(list(AREAS))
            words = draw.sample(AREAS[area], 3) + draw.sample(NOUNS, 2)
        sentences = [
            "The {} of the {area} fails after the {} on {}.".format(
                *draw.sample(words, 3), area=area
            )
            for _ in range(4)
        ]
        title = f"{area.title()} {words[0]} broken on {words[3]}"
        created = pd.Timestamp("2024-01-01") + pd.Timedelta(days=number)
        status = draw.choice(["open", "closed"])
        rows.append([f"T-{number}", title, " ".join(sentences), status, created.date()])
    tickets = pd.DataFrame(rows, columns=["id", "title", "body", "status", "created"])
    tickets[:count].to_csv(folder / "tickets.csv", index=False)
    tickets[count - 5 :].assign(status="open").to_csv(folder / "today.csv", index=False)
    pairs = "".join(f"T-{number},T-{number - 1}\n" for number in range(10, count + 1, 10))
    (folder / "duplicates.csv").write_text("id,duplicate_of\n" + pairs)
    for ticket in tickets[:30].itertuples():
        page = folder / "handbook" / ticket.title.split()[0].lower() / f"{ticket.id}.md"
        page.parent.mkdir(parents=True, exist_ok=True)
        page.write_text(f"# {ticket.title}\n\n{ticket.body}\n")
    return tickets[:count]
