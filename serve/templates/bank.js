const rows = new Map();
let polling;

async function showJobs() {
  clearTimeout(polling);
  const jobs = (await (await call("v1/jobs")).json()).data;
  const ids = new Set(jobs.map((job) => job.id));
  for (const [id, row] of rows) if (!ids.has(id)) rows.delete(id), row.remove();
  jobs.toReversed().forEach(showJob);
  if (jobs.some(isLive)) poll();
}

const isLive = (job) => ["queued", "running"].includes(job.status);

function poll() {
  clearTimeout(polling);
  polling = setTimeout(() => showJobs().catch(poll), 1000); // it outlasts a restart of the service
}

function showJob(job) {
  if (!rows.has(job.id)) rows.set(job.id, newRow(job));
  const row = rows.get(job.id), { done, total, unit } = job.progress, finished = job.status === "finished";
  $("span", row).textContent = finished ? `${job.items} items` : `${job.status}: ${done} of ${total} ${unit}`;
  Object.assign($("progress", row), { hidden: !isLive(job), max: total || 1, value: done });
  $(".wrong", row).textContent = job.error;
  const shown = { report: finished, page: finished, workbook: finished, cancel: isLive(job), resume: !finished && !isLive(job) };
  for (const name in shown) $(`[name=${name}]`, row).hidden = !shown[name];
}

function newRow(job) {
  const row = $("#job").content.firstElementChild.cloneNode(true), path = `v1/jobs/${job.id}`;
  $("b", row).textContent = job.bank;
  $("details", row).hidden = !job.problems.length;
  $("summary", row).textContent = job.skipped ? `Questions skipped: ${job.skipped}` : "Warnings";
  $("ul", row).append(...job.problems.map((text) => made("li", text)));
  const actions = {
    report: () => view(job.bank, `${path}/report`),
    page: () => save(path, "report.html"),
    workbook: () => save(path, "report.xlsx"),
    cancel: () => call(`${path}/cancel`, "POST"),
    resume: () => call(`${path}/resume`, "POST"),
    async delete() {
      if (!confirm(`Delete ${job.bank} and its results?`)) return;
      await call(path, "DELETE");
      if ($("#viewer").dataset.path === `${path}/report`) $("#viewer").replaceChildren();
    },
  };
  for (const name in actions) $(`[name=${name}]`, row).onclick = () => telling($("#bank"), () => actions[name]().then(showJobs));
  $("#jobs").prepend(row);
  return row;
}

async function save(path, download) {
  const href = URL.createObjectURL(await (await call(`${path}/files/${download}`)).blob());
  made("a", "", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function upload(files) {
  telling($("#bank"), async () => {
    for (const file of files) {
      const form = new FormData();
      form.set("bank", file);
      form.set("keys", $("[name=keys]").value);
      form.set("ignore_media", $("[name=ignore_media]").checked);
      for (const anchors of $("[name=anchors]").files) form.set("anchors", anchors);
      await call("v1/jobs", "POST", form);
      await showJobs();
    }
  });
}

$("#drop input").onchange = ({ target }) => {
  upload([...target.files]);
  target.value = ""; // so that the same file can be chosen again, once it is mended
};
ondragover = ondragleave = ondrop = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  $("#drop").classList.toggle("over", event.type === "dragover");
  if (event.type === "drop") upload([...event.dataTransfer.files]);
};
