"""The layer over the generated clients. It is written once, for asyncio, and generate.py derives the sync one."""
