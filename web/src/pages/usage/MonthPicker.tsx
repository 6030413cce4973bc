import { ChevronLeft, ChevronRight } from "lucide-react";
import type { ReactElement } from "react";

import { Button, Row, Select } from "@/ui";

import { addMonths, formatMonth, isMonth, thisMonth } from "./months";

const offered = 24;

export function MonthPicker({ month, onMonth }: { month: string; onMonth: (month: string) => void }): ReactElement {
  const recent = Array.from({ length: offered }, (_, back) => addMonths(thisMonth(), -back));
  const months = recent.includes(month) ? recent : [...recent, month];
  return (
    <Row gap={1} nowrap>
      <Button icon={ChevronLeft} label="Previous month" disabled={!isMonth(addMonths(month, -1))} onClick={() => onMonth(addMonths(month, -1))} />
      <Select aria-label="Month" value={month} options={months.map((each) => [each, formatMonth(each)])} onValue={onMonth} />
      <Button icon={ChevronRight} label="Next month" disabled={month >= thisMonth()} onClick={() => onMonth(addMonths(month, 1))} />
    </Row>
  );
}
