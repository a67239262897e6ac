function typedItem() {
  const { question, options, answer } = Object.fromEntries(new FormData($("#item")));
  let lines = options.split("\n").map((line) => line.trim()).filter(Boolean);
  // People letter their options as they type them.
  const label = (n) => new RegExp(`^\\(?${String.fromCharCode(97 + (n % 26))}[.)]\\s+`, "i");
  if (lines.every((line, n) => label(n).test(line))) lines = lines.map((line, n) => line.replace(label(n), ""));
  return { question, options: lines, answer };
}

function showClass(item) {
  const responses = item.responses.toSorted((a, b) => a.ratio - b.ratio), slider = $("#slider");
  Object.assign(slider, { max: responses.length - 1, value: 0 });
  slider.oninput = () => showStudent(item, responses[slider.value]);
  slider.oninput();
  const score = item.p_correct === null ? "No answer could be scored." : `The class scores ${percent(item.p_correct)}.`;
  $("#summary").textContent = `${score} ${item.flag_reasons ?? ""}`;
  $("#shares").hidden = !item.options.length;
  $("#class").hidden = false;
}

function showStudent(item, response) {
  $("#who").textContent = `Student ${response.student}, at ratio ${+response.ratio.toPrecision(3)}`;
  $("#working").textContent = (response.text?.trim() || "(No working.)") + (response.cut_off ? " … (cut off)" : "");
  const right = response.score === 1, given = item.type === "open" ? "Marked" : `Answers ${response.choice ?? response.answer}:`;
  $("#verdict").textContent = response.status === "ok" ? `${given} ${right ? "right" : "wrong"}.` : `Not scored: ${response.status}.`;
  $("#verdict").className = right ? "right" : "wrong";
  $("#shares tbody").replaceChildren(...item.options.map((option, n) => {
    const row = made("tr", "", { className: option.key ? "key" : "" });
    row.append(made("td", `${option.letter}. ${option.text}${option.key ? " (key)" : ""}`));
    for (const share of [response.probabilities?.[n] ?? null, option.share]) {
      row.insertCell().append(made("meter", "", { value: share ?? 0 }), ` ${percent(share)}`);
    }
    return row;
  }));
}

$("#item").onsubmit = async (event) => {
  event.preventDefault();
  const form = event.target;
  $("#class").hidden = $("button", form).disabled = true;
  $("[role=status]", form).textContent = "The class is working…";
  await telling(form, async () => {
    const [item] = (await (await call("v1/answers", "POST", JSON.stringify({ items: [typedItem()] }))).json()).items;
    if (item.error) throw new Error(`The item could not be sat: ${item.error}.`);
    showClass(item);
  });
  $("button", form).disabled = false;
  $("[role=status]", form).textContent = "";
};
