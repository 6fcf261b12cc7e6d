const filters = document.querySelector(".filters");
filters?.addEventListener("input", () => {
  const verdicts = [...filters.querySelectorAll(":checked")].map((box) => box.value);
  const text = filters.querySelector("[type=search]").value.trim().toLowerCase();
  for (const row of document.querySelectorAll("[data-verdict]")) {
    const matches = row.textContent.toLowerCase().includes(text);
    row.hidden = !(matches && verdicts.includes(row.dataset.verdict));
  }
});
