"""Offline comparison of arms: how much of what a fresh agent needs does each deliver, at each budget?"""
