# What libraries add to Python's tracebacks, which a reader of logs must see past.
# Unlike the other files here, this one lists no causes. All text is literal.

jax:
  # Classes that repeat the real exception after their own name, as in "Wrapper: TypeError: ...".
  wrappers: [JaxStackTraceBeforeTransformation, UnfilteredStackTrace]
  # Classes that carry only a notice, and are never the failure.
  notices: [SimplifiedTraceback]
  # Phrases that follow an exception's message and are no part of it.
  after_message:
    - For simplicity, JAX has removed
    - The stack trace below
    - The preceding stack trace
  # Phrases that introduce a traceback which the program survives.
  survived: [Jax plugin configuration error]
