// Paper cannot be clicked, so what is folded opens for printing.
function unfoldForPrint() {
  let closed = [];
  addEventListener("beforeprint", () => {
    closed = [...closed, ...document.querySelectorAll("details:not([open])")];
    for (const node of closed) node.open = true;
  });
  addEventListener("afterprint", () => {
    for (const node of closed.splice(0)) node.open = false;
  });
}

showTerms();
if (rules.length) showRules();
if (model) showPatient();
unfoldForPrint();
