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
)
# Other words for a word of those families.
_SYNONYMS = {
    "todo": "to do",
    "not started": "not yet started, not done",
    "in progress": "partial, partially complete, partially completed, partially done, wip, ongoing",
    "done": "finished, implemented, verified, shipped, merged, resolved",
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
CLAIMS = ("partial", "teilweise", "部分", "verified", "shipped", "merged")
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

STATUS_LABELS = ("status", "state", "stand", "zustand", "estado", "状态", "狀態", "状態", "状況", "ステータス")
FIELD_LABELS = {"status": "status", "needs": "needs", "verify": "verify", "notes": "notes", "notizen": "notes"}
BLANKS = ("", "—", "–", "-")
NOTHING = (*BLANKS, "none", "n/a", "keine", "nichts", "无", "無", "暂无", "なし")

# A phase noun names a part of the whole plan; a task noun may start again under every heading.
PHASE_NOUNS = (
    *("phase", "stage", "milestone", "sprint", "wave", "etappe", "stufe", "meilenstein", "fase"),
    *("阶段", "階段", "里程碑", "フェーズ", "ステージ", "段階"),
)
TASK_NOUNS = (
    *("task", "step", "part", "story", "week", "day", "iteration", "batch", "chunk", "track"),
    *("aufgabe", "arbeitspaket", "schritt", "teil", "woche", "tarea", "paso"),
    *("任务", "任務", "步骤", "步驟", "步", "タスク", "ステップ"),
)
ID_COLUMNS = ("id", "#", "no", "nr", "issue", "ticket", "task id", "序号", "编号", "編號", "番号")
TITLE_COLUMNS = (
    *("title", "name", "description", "feature", "item", "goal", "titel", "beschreibung"),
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
