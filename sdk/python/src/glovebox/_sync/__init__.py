# Generated from _async/__init__.py by sdk/python/generate.py. DO NOT EDIT.
"""The layer over the generated clients. It is written once, for asyncio, and generate.py derives the sync one."""
