"""The event detector: does each machine do what it should, in order and in time?"""
