"""The kernel decorator, random streams, bit maths and the thread pool."""
