"""The words and signs that plans use. Data only; a new language is new entries here."""

from progressfile.parsers.plan.model import WORK_STATES, Status

PENDING, IN_PROGRESS, DONE, FAILED, SKIPPED = Status

# Words that belong together, in the order of WORK_STATES. We write from the family that fits the file best.
FAMILIES = (
    ("pending", "in_progress", "complete", "failed"),
    ("pending", "in_progress", "done", "failed"),
    ("not started", "in progress", "complete", "blocked"),
    ("planned", "in progress", "completed", "blocked"),
    ("todo", "in progress", "done", "failed"),
    ("open", "in progress", "closed", "blocked"),
    ("offen", "in Arbeit", "erledigt", "fehlgeschlagen"),
    ("ausstehend", "in Arbeit", "abgeschlossen", "blockiert"),
    ("未开始", "进行中", "已完成", "失败"),
    ("未開始", "進行中", "完成", "失敗"),
    ("未着手", "進行中", "完了", "失敗"),
    ("pendiente", "en progreso", "completado", "fallido"),
    ("pendente", "em andamento", "concluído", "falhou"),
    ("à faire", "en cours", "terminé", "échoué"),
    ("не начато", "в работе", "готово", "заблокировано"),
    ("대기", "진행 중", "완료", "실패"),
)
# Other words for a word of those families.
_SYNONYMS = {
    "todo": "to do",
    "not started": "not yet started, not done",
    "in progress": "partial, partially complete, partially completed, partially done, wip, ongoing",
    "done": "finished, implemented, verified, shipped, merged, resolved, executed",
    "готово": "выполнено, сделано, завершено",
    "concluído": "concluída, feito",
    "completado": "completada, hecho",
    "terminé": "terminée, fait",
    "진행 중": "진행중",
    "offen": "nicht begonnen, nicht gestartet, geplant",
    "in arbeit": "teilweise, teilweise erledigt, in bearbeitung",
    "erledigt": "fertig",
    "未开始": "待开始, 待办, 待处理, 未完成",
    "未開始": "待開始, 待辦",
    "进行中": "部分完成",
    "失败": "阻塞",
    "未着手": "未完了, 未対応, 未実施",
    "進行中": "作業中, 対応中, 実装中",
    "完了": "完了済み, 実装済み, 済",
    "失敗": "ブロック中",
    "fallido": "bloqueado",
}
STANDS_FOR = {word: main for main, words in _SYNONYMS.items() for word in words.split(", ")}
WORDS = {word.lower(): status for family in FAMILIES for status, word in zip(WORK_STATES, family, strict=True)}
WORDS |= {word: WORDS[main] for word, main in STANDS_FOR.items()}
_SKIPPED_WORDS = (
    *("skipped", "cancelled", "canceled", "dropped", "abandoned", "obsolete", "superseded", "descoped"),
    *("deferred", "postponed", "not needed", "won't do", "won’t do", "won't fix", "wontfix"),
    *("übersprungen", "entfällt", "verworfen", "omitido", "cancelado"),
    *("已跳过", "已跳過", "已取消", "スキップ", "中止"),
)
WORDS |= dict.fromkeys(_SKIPPED_WORDS, SKIPPED)
# We read these but never write them: we know that a phase is done, not that it is "merged".
CLAIMS = ("partial", "teilweise", "部分", "verified", "shipped", "merged", "executed")
# In a heading's brackets, a text that starts so must not pass for part of the title, even if we cannot read it.
OTHER_STATES = (*_SKIPPED_WORDS, "on hold")
# After a status word, these start a remark; any other word makes it a phrase ("complete rewrite needed").
REMARK = (
    r"(?:on|at|since|as of|am|seit|durch"
    r"|in(?! part)"  # not `done in part`
    r"|by(?! (?:\w+day|tomorrow|end|\d))"  # not a deadline, such as `done by Friday`
    r") "
    r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? \d"  # `done May 3`
)

EMOJI = {
    **dict.fromkeys("⬜🔲☐", PENDING),
    **dict.fromkeys("🔄🚧", IN_PROGRESS),
    **dict.fromkeys("✅✓✔☑", DONE),
}
UNSAFE_EMOJI = "⏳⌛⏸❌⚠🔴🟠🟡🟢🔵🟣⚪⚫"  # these mean different things in different files
DEFAULT_EMOJI = {PENDING: "⬜", IN_PROGRESS: "🔄", DONE: "✅", FAILED: "❌", SKIPPED: "⚪"}

BOX_MARKS = {"": PENDING, "x": DONE, "X": DONE, **dict.fromkeys("~-/", IN_PROGRESS), **EMOJI}

STATUS_LABELS: tuple[str, ...] = (
    "status",
    "state",
    "stand",
    "zustand",
    "estado",
    "状态",
    "狀態",
    "状態",
    "状況",
    "ステータス",
)
STATUS_LABELS += ("statut", "статус", "상태")
FIELD_LABELS = {"status": "status", "needs": "needs", "verify": "verify", "notes": "notes", "notizen": "notes"}
FIELD_LABELS |= {"model": "model"}
# The labels of a field that has a line or a column of its own.
LINE_LABELS = {"verify": "verify", "model": "model"} | dict.fromkeys(
    (
        *("needs", "depends on", "depends", "dependencies", "dependency", "deps", "blocked by", "requires"),
        *("prerequisites", "prerequisite", "abhängig von", "abhängigkeiten", "depende de", "зависит от"),
        *("依赖", "依賴", "依存", "前置任务"),
    ),
    "needs",
)
BLANKS = ("", "—", "–", "-")
NOTHING = (*BLANKS, "none", "nothing", "n/a", "keine", "nichts", "无", "無", "暂无", "なし")

# A phase noun names a part of the whole plan; a task noun may start again under every heading.
PHASE_NOUNS = (
    *("phase", "stage", "milestone", "sprint", "wave", "etappe", "stufe", "meilenstein", "fase"),
    *("阶段", "階段", "里程碑", "フェーズ", "ステージ", "段階", "단계"),
    *("faza", "etap", "etapa", "фаза", "этап"),
)
TASK_NOUNS = (
    *("task", "step", "part", "story", "week", "day", "iteration", "batch", "chunk", "track"),
    *("aufgabe", "arbeitspaket", "schritt", "teil", "woche", "tarea", "paso"),
    *("任务", "任務", "步骤", "步驟", "步", "タスク", "ステップ"),
    *("tarefa", "passo", "tâche", "étape", "krok", "zadanie", "шаг", "задача"),
)
STEP_NOUNS = ("step", "schritt", "paso", "passo", "étape", "krok", "шаг", "步骤", "步驟", "步", "ステップ")
TIME_NOUNS = ("week", "day", "woche", "part", "teil")  # a schedule or a chapter, where the plan has other steps
LAST_WORDS = ("final", "last", "letzter", "letzte")  # as in `Final step`
# Any other word can name a series of headings, but these count what is no work.
NOT_STEP_NOUNS = (
    *("problem", "option", "alternative", "approach", "solution", "example", "scenario", "case", "test", "risk"),
    *("question", "decision", "finding", "cause", "requirement", "goal", "rule", "principle", "pattern", "attempt"),
    *("table", "figure", "appendix", "chapter", "section", "version", "level", "layer", "flow", "error", "lesson"),
    *("round", "run", "method", "strategy", "challenge", "property", "journey", "screen", "page", "slide", "tab"),
    *("подход", "риск", "альтернатива", "ansatz", "variante", "risiko", "enfoque", "riesgo", "opção", "风险", "选项"),
    *("вариант", "проблема", "problema", "opción", "beispiel", "方案", "问题", "問題", "场景"),
)
ORDER_COLUMNS = ("order", "seq", "reihenfolge", "顺序")
ID_COLUMNS = ("id", "#", "no", "nr", "issue", "ticket", "task id", "序号", "编号", "編號", "番号")
TITLE_COLUMNS = (
    *("title", "name", "description", "feature", "item", "goal", "titel", "beschreibung", "nazwa", "nombre", "nome"),
    *("名称", "名稱", "内容", "內容", "描述", "名前"),
)

SIDE_COLUMNS = ("priority", "prio", "owner", "date", "size", "effort", "优先", "優先", "优先级", "優先度", "担当者")

# Patterns for the headings whose boxes are not work.
CRITERIA = (
    r"acceptance(?! test)"  # writing acceptance tests is work
    r"|\bcriteria\b(?! (?!for |met|check)[a-z])"  # `Exit criteria` and `Criteria met`, but not `Criteria editor`
    r"|success metrics|definition of done|done when"
    r"|kriterien|^\W*abnahme|criterios|[验驗]收[标標条條清]|^\W*[验驗]收|(?:完成|成功)[标標][准準]"
    r"|完了基準|完了条件|成功基準|受け?入れ?[基条]"
)
# The whole heading must be such as `Legend`, `Status legend` or `Status values`.
LEGENDS = r"^\W*(?:status |priority |symbol )?(?:legende?|图例|圖例|凡例)\W*$|^status[ -](?:values|werte)$"
OUT_OF_SCOPE = r"out of scope|not in scope|non-goals?|nicht-ziele|非目[标標]|対象外"
SUGGESTIONS = r"^\W*(?:qa results|improvements? checklist|(?:reviewer'?s? )?suggestions)\W*$"

# Patterns for what a heading says of the steps. They see its title without brackets, markup and outer punctuation.
_STEP_WORDS = (
    r"(?:steps?|tasks?|subtasks|plan|phases|stages|milestones|breakdown|roadmap|order|sequence|checklist|items)"
)
STEP_HEADINGS = (
    # `Steps`, `Detailed implementation plan`, `Tasks / Subtasks`, but neither `Test plan` nor `Next steps`.
    r"^(?:(?:the|proposed|detailed|concrete|recommended|suggested|remaining|phased|step.by.step|implementation|execution"
    r"|development|migration|refactor(?:ing)?|action|work|build|fix|task|phase|session)\s+)*"
    rf"(?:{_STEP_WORDS}(?<!^checklist)(?:\W+(?:and )?{_STEP_WORDS})?|implementation|execution|plan of (?:work|attack))"
    r"(?:$| *[:—–] | - | to (?:implement|complete|do)$)"
    r"|^(?:to.?dos?|to.?do list|progress|progress tracking|step.by.step|work to do)$"
    r"|^(?:schritte|umsetzung\w*|aufgaben|vorgehen|pasos|passos|tareas|tarefas|étapes|etapas|kroki)\b"
    r"|^(?:plan d'|plan de |plano de )?(?:implementaci[oó]n|implementação|implémentation)$"
    r"|^(?:план|шаги|этапы|задачи|реализация)(?: (?:реализации|работ))?$"
    r"|^(?:全体|具体|详细)?(?:[实實][施现現装]|[执執実]行|[开開][发發発]|作業|改造|修[改复])?(?:的|の)?"
    r"(?:步[骤驟]|[计計][划劃画]|任[务務](?:列表|清单|分解)?|手順|ステップ|タスク|[顺順]序)$"
    r"|^(?:(?:구현|작업|실행|진행) ?)(?:단계|계획|순서)$"
)
CHANGE_HEADINGS = (
    r"\bchanges\b|modifications|^fixes$|^implementation (?:details|approach|strategy)$|änderungen|cambios|изменения"
    r"|[变變変]更|修改(?:内容|方案)|改动|변경"
)
MAYBE_STEP_HEADINGS = (
    r"approach|solution|steps|\bplan\b|\bfix|strategy|order|to.?do|remaining|tasks|features|improvements"
    r"|^next|deliverables|files to|to (?:modify|change|create)|方案|下一步|[计計][划劃画]|未着手"
)
SIDE_HEADINGS = (
    r"verif|validat|\btest(?:s|ing)?\b|\bqa\b|criteria|acceptance|success|risk|rollback|question|decision|trade.?off"
    r"|alternative|prerequisite|requirement|\bgoals?\b|objective|context|background|problem|root cause|analysis|finding"
    r"|current|existing|architecture|\bflow\b|workflow|how it works|usage|example|reference|\bnotes?\b|\bfiles\b"
    r"|future|out of scope|follow.?up|\blog\b|changelog|history|summary|completed|\bdone\b|\bmade\b|breaking|\bwas\b"
    r"|[验驗検][证證証收]|[测測][试試]|テスト|[风風][险險]|背景|已完成|完了|проверк|риск|контекст|검증|리스크"
)
BACKGROUND_HEADINGS = (
    r"^(?:executive |project )?(?:overview|summary|context|background|introduction|goals?|objectives?|purpose|scope"
    r"|non-goals|out of scope|problem(?: statement)?|motivation|requirements|constraints|assumptions|risks?(?: .*)?"
    r"|current (?:state|status)|status|notes?|references|appendix|open questions|(?:design )?decisions|architecture"
    r"|(?:success|acceptance) criteria|verification|test plan|table of contents|(?:critical |key )?files(?: .*)?"
    r"|背景|概[述要]|目[标標的]|[现現][状狀])$"
)
LOG_TITLES = (
    r"(?:\blog|changelog|journal|history|summary|report|retrospective|日志|ログ)$|^(?:progress|work|session|dev) log"
)

# Patterns for the headings whose text every agent should get.
GOALS_AND_RULES = (
    r"goal|objective|purpose|overview|summary|context|scope|rule|constraint|convention|guideline|principle"
    r"|requirement|decision|assumption|important|warning|caveat|never|do not|don't|must|definition of done"
    r"|ziel|regel|kontext|vorgaben|wichtig|objetivo|reglas|目[标標的]|[规規][则則约約]|[约約]束|背景|概[述要]|ルール|制約|注意"
)

# The heading above the phases of a native plan.
PHASE_LISTS = ("phases", "phasen")

WAKE_HEADINGS = ("last wake-up", "letzte wake-up-aktivierung")
# Which of the three wake-up values a line with this label takes.
WAKE_LABELS = {"timestamp": 0, "window reset": 1, "window-reset-zeit": 1, "source": 2, "quelle": 2}
