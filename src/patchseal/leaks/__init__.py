"""Finding sealed content in other bytes, however it was escaped, cut or encoded."""
