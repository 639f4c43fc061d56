-- Sample data. To make users.db again: sqlite3 users.db < users.sql
CREATE TABLE users ( -- people with an account
  user_id TEXT PRIMARY KEY, -- three digits, such as 001
  name    TEXT NOT NULL,
  email   TEXT NOT NULL,
  city    TEXT NOT NULL,
  age     INTEGER NOT NULL
);
INSERT INTO users VALUES
  ('001', 'Alice Sample', 'alice@example.com', 'London', 28),
  ('002', 'Bob Sample', 'bob@example.com', 'Toronto', 35),
  ('003', '张三', 'zhangsan@example.com', '北京', 42);
