"""The demo's project: a small shop, the plan for it, and what its workers write."""

START = {
    "README.md": "# Shop\n",
    "shop/__init__.py": "",
    "check.py": 'from shop import checkout\n\nassert checkout.buy(["tea", "tea", "cup"]) == 1150\n',
    ".gitignore": "__pycache__/\n",
    "plan.md": """## prices: Price list
files: shop/prices.py

## cart: Count a cart
files: shop/cart.py

## stock: Track the stock
files: shop/stock.py

## checkout: Buy a cart
after: prices, cart, stock
files: shop/checkout.py

`python check.py` must pass.

## docs: Explain buying
after: checkout
files: README.md
""",
}

# By task: its file, the text, and the note that it is finished with.
WORK = {
    "prices": ("shop/prices.py", 'CENTS = {"tea": 350, "cup": 450}\n', "prices.CENTS maps names to cents."),
    "cart": (
        "shop/cart.py",
        "from collections import Counter\n\n\ndef count(names):\n    return Counter(names)\n",
        "cart.count(names) gives quantities.",
    ),
    "stock": (
        "shop/stock.py",
        'LEFT = {"tea": 9, "cup": 2}\n\n\ndef take(name, number):\n    LEFT[name] -= number\n',
        "stock.take(name, number).",
    ),
    "checkout": (
        "shop/checkout.py",
        """from shop import cart, prices, stock


def buy(names):
    wanted = cart.count(names)
    for name, number in wanted.items():
        stock.take(name, number)
    return sum(prices.CENTS[name] * number for name, number in wanted.items())
""",
        "check.py passes.",
    ),
    "docs": ("README.md", "# Shop\n\n`checkout.buy(names)` gives the price in cents.\n", "Written."),
}

# A stand-in agent that has begun its task and is then killed. Arguments: the file and its text.
DOOMED = """import os, pathlib, sys
pathlib.Path(sys.argv[1]).write_text(sys.argv[2])
os.kill(os.getpid(), 9)"""
