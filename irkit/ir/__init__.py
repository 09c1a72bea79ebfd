"""Operations, values, regions, types, attributes and the registry of op definitions."""
