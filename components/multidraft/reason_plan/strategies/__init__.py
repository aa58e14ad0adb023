"""The built-in strategies, each in the module of its name, and the parts that they share.

They are found as any other package's would be, and use only the public Context (rule 18).
"""
