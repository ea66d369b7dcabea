// The header, and the start of everything else.
import { report } from "./data.js";
import { byId, counted, lastPart, pill } from "./dom.js";
import { showFindings } from "./findings.js";
import { startFrames } from "./frames.js";
import { filterTimeline, repaint, startTimeline } from "./timeline.js";
import { showGpus, showTimings } from "./timings.js";

function showHeader() {
  const program = lastPart(report.processes[0]?.program);
  const others = report.processes.length > 1 && `(${report.processes.length} processes)`;
  const subject = [report.mode, program, others].filter(Boolean).join(" ");
  const live = report.findings.filter((finding) => !finding.suppressedBy);
  const errors = live.filter((finding) => finding.error).length;
  const suppressed = report.findings.length - live.length;
  const slower = report.changes?.filter(({ change }) => change === "slower").length;
  document.title = `faultline ${subject}`;
  byId("subject").textContent = subject;
  byId("totals").append(
    pill(errors ? "error" : "good", counted(errors, "error")),
    live.length > errors ? pill("warning", counted(live.length - errors, "warning")) : "",
    suppressed ? pill("quiet", `${suppressed} suppressed`) : "",
    slower ? pill("error", `${slower} slower`) : "",
    /^(incomplete|killed|no GPU work was seen):/m.test(report.closing)
      ? pill("warning", "incomplete: see the summary")
      : "",
  );
  byId("closing").textContent = report.closing;
}

function applyFilter() {
  const wanted = /** @type {HTMLInputElement} */ (byId("filter")).value.trim().toLowerCase();
  const matches = wanted
    ? (/** @type {string} */ text) => text.toLowerCase().includes(wanted)
    : undefined;
  showFindings(matches);
  filterTimeline(matches);
  showTimings(matches);
}

function start() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { classList } = document.documentElement;
  classList.toggle("dark", system.matches);
  showHeader();
  showGpus();
  startTimeline();
  const redrawFrames = startFrames();
  applyFilter();
  /** @param {boolean} [dark] */
  const setTheme = (dark) => {
    classList.toggle("dark", dark);
    redrawFrames();
    repaint();
  };
  system.onchange = () => setTheme(system.matches);
  byId("theme").onclick = () => setTheme();
  byId("filter").oninput = applyFilter;
}

start();
