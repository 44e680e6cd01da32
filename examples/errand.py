"""Run an errand on this machine's daemon: python errand.py TEXT [FILE...]"""

import sys

from errandry.client import Client, Limits

client = Client()
task = client.start(sys.argv[1], files=sys.argv[2:], limits=Limits(no_pay=True))
while (task := client.wait(task)).needs in ("approval", "answer"):
    if task.needs == "answer":
        client.reply(task, input(f"{task.reason} "))
        continue
    card = task.cards[0]
    for item in card.items:
        print(item.summary, *(f"{part.label}: {part.text}" for part in item.content), sep="\n  ")
    if input("Approve? ") == "yes":
        client.approve(card)
    else:
        client.deny(card)
print(task.answer or task.reason)
for receipt in task.receipts:
    print(f"{receipt.outcome}: {receipt.summary}")
