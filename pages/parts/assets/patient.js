// Runs when a result appears: brings it into view, and makes the Print button print.
export default function () {
  const result = document.querySelector(".st-key-patient_result");
  const top = result?.getBoundingClientRect().top ?? 0;
  if (top < 0 || top > window.innerHeight - 300) result.scrollIntoView({ behavior: "smooth" });

  const print = (event) => event.target.closest(".st-key-print_sheet button") && window.print();
  document.addEventListener("click", print);
  return () => document.removeEventListener("click", print);
}
