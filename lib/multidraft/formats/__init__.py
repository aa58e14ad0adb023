"""The shapes of data: records, plans, schemas, typed values and finding them in text."""
