"""Offline comparison of arms: how much of what a fresh agent needs does each deliver, at each budget?

`cases` or `proxy` supply cases, `jobs` groups them by history, `scoring` packs and scores each, `runner` and `figures`
sum the trials into `results`, and `document` shows those.
"""
