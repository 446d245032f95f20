const one = (selector) => document.querySelector(selector);
const on = (selector, event, handle) =>
  document.querySelectorAll(selector).forEach((each) => each.addEventListener(event, (e) => handle(each, e)));

// For bookmarks that have an earlier run's token.
localStorage.setItem("token", new URL(location).searchParams.get("token"));

on("[data-submits]", "change", (field) => field.form.requestSubmit());
on("[name=column]", "change", (menu) => {
  const labels = JSON.parse(menu.selectedOptions[0].dataset.labels ?? "[]");
  one("#labels").replaceChildren(...labels.map((label) => new Option(label)));
});
on("[data-back]", "click", (_, event) => {
  if (history.length < 2) return;
  event.preventDefault();
  history.back();
});

// The buttons of a list share one player.
const player = new Audio();
const stopped = () => one(".playing")?.classList.remove("playing");
player.onended = stopped;
player.onerror = () => {
  Object.assign(one(".playing") ?? {}, { disabled: true, title: "Open the clip to see why it cannot be played" });
  stopped();
};
on("[data-sound]", "click", (button) => {
  const wasPlaying = button.classList.contains("playing");
  player.pause();
  stopped();
  if (wasPlaying) return;
  button.classList.add("playing");
  player.src = button.dataset.sound;
  player.play().catch(() => {});
});

const audio = one("#audio"), picture = one("#sound");
if (audio) {
  // A word is easier to judge with a little of what comes before and after it.
  const LEAD = 0.3;
  const span = "start" in picture.dataset && [+picture.dataset.start, +picture.dataset.end];
  const percent = (seconds) => `${(100 * seconds) / audio.duration}%`;
  let until = Infinity;
  const play = (from, to = Infinity) => {
    audio.currentTime = Math.max(from, 0);
    until = to;
    // A browser may refuse before the first click or key.
    audio.play().catch(() => {});
  };
  const playSpan = () => (span ? play(span[0] - LEAD, span[1] + LEAD) : play(0));
  const follow = () => {
    one("#cursor").style.left = percent(audio.currentTime);
    if (audio.currentTime >= until) {
      audio.pause();
      until = Infinity;
    }
    if (!audio.paused) requestAnimationFrame(follow);
  };
  const loaded = () => {
    if (span) Object.assign(one("#span").style, { left: percent(span[0]), width: percent(span[1] - span[0]) });
    one("#span").hidden = !span;
    if ("plays" in picture.dataset) playSpan();
  };
  audio.onplay = audio.onseeked = follow;
  if (audio.readyState) loaded();
  else audio.onloadedmetadata = loaded;
  on("#play", "click", () => (audio.paused ? play(0) : audio.pause()));
  on("#play-span", "click", playSpan);
  on("[data-from]", "click", (word) => play(+word.dataset.from));
  on("[data-from]", "keydown", (word, event) => event.key === "Enter" && word.click());
  on("#sound", "click", (_, event) => {
    const box = picture.getBoundingClientRect();
    play((audio.duration * (event.clientX - box.left)) / box.width);
  });
}

const text = one("#text");
const edit = () => {
  text.focus();
  text.setSelectionRange(text.value.length, text.value.length);
};
on("#edit", "click", edit);
on("#take", "click", (button) => {
  text.value = button.dataset.heard;
  edit();
});
on("#text", "focus", () => (one("#save").hidden = false));
on("#text", "keydown", (_, event) => {
  if (event.isComposing) return;
  if (event.key === "Escape") {
    text.value = text.defaultValue;
    text.blur();
  }
  if (event.key !== "Enter") return;
  event.preventDefault();
  one("#save").click();
});

// A key that is pressed while the next clip loads must not decide this one.
let isLeaving = false;
on(".decide", "submit", (_, event) => (isLeaving ? event.preventDefault() : (isLeaving = true)));
on("a[data-key]", "click", (_, event) => (isLeaving ||= !(event.ctrlKey || event.metaKey || event.shiftKey)));
addEventListener("pageshow", (event) => event.persisted && location.reload());
addEventListener("keydown", (event) => {
  const isPlayerKey = event.target === audio && !/^\w$/.test(event.key);
  const isTyping = isPlayerKey || event.target.matches("input, select, textarea");
  if (isTyping || isLeaving || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.length > 1 ? event.key : event.key.toLowerCase();
  const control = one(`[data-key="${CSS.escape(key)}"]`);
  if (!control) return;
  event.preventDefault();
  control.click();
});
