"""The words and signs that plans use. Data only; a new language is new entries here."""

from progressfile.parsers.model import Status

PENDING, IN_PROGRESS, DONE, FAILED = Status

# Words that belong together, in the order of Status. We write from the row that fits the file best.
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
_SYNONYMS = {
    PENDING: "to do, not yet started, not done, nicht begonnen, nicht gestartet, geplant, "
    "待开始, 待開始, 待办, 待辦, 待处理, 未完成, 未完了, 未対応, 未実施",
    IN_PROGRESS: "partial, partially complete, partially completed, partially done, wip, ongoing, "
    "teilweise, teilweise erledigt, in bearbeitung, 部分完成, 作業中, 対応中, 実装中",
    DONE: "finished, implemented, verified, shipped, merged, resolved, fertig, 完了済み, 実装済み, 済",
    FAILED: "阻塞, ブロック中, bloqueado",
}
WORDS = {word.lower(): status for row in FAMILIES for status, word in zip(Status, row, strict=True)}
WORDS |= {word: status for status, words in _SYNONYMS.items() for word in words.split(", ")}
# After a status word, these start a remark; any other word makes it a phrase ("complete rewrite needed").
REMARK_WORDS = ("on", "at", "in", "by", "since", "as of", "am", "seit", "durch")

EMOJI = {**dict.fromkeys("⬜🔲☐", PENDING), **dict.fromkeys("🔄🚧", IN_PROGRESS), **dict.fromkeys("✅✓✔☑", DONE)}
UNSAFE_EMOJI = "⏳⌛⏸❌⚠🔴🟠🟡🟢🔵🟣⚪⚫"  # these mean different things in different files
DEFAULT_EMOJI = {PENDING: "⬜", IN_PROGRESS: "🔄", DONE: "✅", FAILED: "❌"}

BOX_MARKS = {"": PENDING, "x": DONE, "X": DONE, **dict.fromkeys("~-/", IN_PROGRESS), **EMOJI}

STATUS_LABELS = ("status", "state", "stand", "zustand", "estado", "状态", "狀態", "状態", "状況", "ステータス")
FIELD_LABELS = {"status": "status", "needs": "needs", "verify": "verify", "notes": "notes", "notizen": "notes"}
NOTHING = ("", "—", "–", "-", "none", "n/a", "keine", "nichts", "无", "無", "暂无", "なし")

# A phase noun names a part of the whole plan; a task noun may start again under every heading.
PHASE_NOUNS = (
    *("phase", "stage", "milestone", "sprint", "wave", "etappe", "stufe", "meilenstein", "fase"),
    *("阶段", "階段", "里程碑", "フェーズ", "ステージ", "段階"),
)
TASK_NOUNS = (
    *("task", "step", "part", "story", "week", "day", "iteration", "batch", "chunk", "track"),
    *("aufgabe", "schritt", "teil", "woche", "tarea", "paso"),
    *("任务", "任務", "步骤", "步驟", "步", "タスク", "ステップ"),
)
ID_COLUMNS = ("id", "#", "no", "nr", "issue", "ticket", "task id", "序号", "编号", "編號", "番号")
TITLE_COLUMNS = (
    *("title", "name", "description", "titel", "beschreibung"),
    *("名称", "名稱", "内容", "內容", "描述", "名前"),
)

CRITERIA = (
    *("acceptance", "criteria", "success metrics", "definition of done", "done when"),
    *("kriterien", "abnahme", "criterios"),
    *("验收", "驗收", "完成标准", "完成標準", "成功标准", "成功標準"),
    *("完了基準", "完了条件", "成功基準", "受け入れ", "受入"),
)
LEGENDS = ("legend", "legende", "status values", "status-werte", "图例", "圖例", "凡例")
PHASE_LISTS = ("phases", "phasen")

WAKE_HEADINGS = ("last wake-up", "letzte wake-up-aktivierung")
WAKE_LABELS = {"timestamp": 0, "window reset": 1, "window-reset-zeit": 1, "source": 2, "quelle": 2}
