"""The thin layer over Spark: sessions, and blocks of arrays that move between tasks."""
