"""The event detector: how likely was this event, given those before it?"""
