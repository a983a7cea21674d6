"""The sensor detector: do the values agree with each other and with the scan before?"""
