// Names whatever lies off the screen or outside its card, and any button too small for a finger.
() => {
  const screen = { left: 0, right: innerWidth };
  const outside = (box, frame) => box.left < frame.left - 1 || box.right > frame.right + 1;
  function misfits(each) {
    const box = each.getBoundingClientRect();
    const frame = each.parentElement.closest(".card, .alarm, .figure, dialog");
    if (!box.width) return false;
    if (outside(box, screen) || (frame && outside(box, frame.getBoundingClientRect()))) return true;
    if (each.matches("button") && Math.min(box.height, box.width) < 43.5) return true;
    if (each.matches("dialog, dialog footer > *, #toast p")) {
      if (box.top < 0 || box.bottom > innerHeight) return true;
    }
    const spills = each.clientWidth > 0 && each.scrollWidth > each.clientWidth + 1;
    return spills && each.matches("button, a, .badge");
  }
  return [...document.querySelectorAll("body *:not(svg *, option)")]
    .filter(misfits)
    .map((each) => `${each.localName}.${each.className}: ${each.textContent.slice(0, 40)}`);
};
