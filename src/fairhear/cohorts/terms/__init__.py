"""How often keywords and tagged entities are missed, by everyone or by a cohort."""
